# The default: a demonstration on MovieLens that needs no key and no GPU. docs/workflow.md lists every key.
datasets:
  movielens:
    source: movielens
    min_rating: 3
    core: 5
    split: random

knowledge:
  preference: encoder
  relation: encoder

seeds: [0]
protocols: [strict]

settings:
  # This cap keeps the demonstration short. The table's `stopped_by` column shows which runs reach it.
  all: {max_epochs: 40}
