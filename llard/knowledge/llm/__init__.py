"""Knowledge from any OpenAI-compatible server. The openai package is loaded only when a call has to be made.

What is asked: `profiles` and `reasoning` write `prompts`, whose replies must fit `forms`.
How it is asked: `asking` tries the `cache`, then sends the rest as `calls` or `batches` to the `endpoint`.
Ways in: `pipeline` runs everything in memory, and `stages` runs one stage from files to a file.
"""

from llard.knowledge.llm.pipeline import estimate, llm_knowledge
from llard.knowledge.llm.prompts import instruction_files
from llard.knowledge.llm.stages import (
    check_settings,
    write_estimate,
    write_item_profiles,
    write_keywords,
    write_ratings,
    write_relations,
    write_user_profiles,
    write_vectors,
)

__all__ = [
    "check_settings",
    "estimate",
    "instruction_files",
    "llm_knowledge",
    "write_estimate",
    "write_item_profiles",
    "write_keywords",
    "write_ratings",
    "write_relations",
    "write_user_profiles",
    "write_vectors",
]
