"""Finished runs in, tables out, with the paper's figures beside ours."""
