"""Finished runs in. Tables, figures and a report out, with the paper's figures beside ours."""
