# The paper's three datasets, in their published splits.
datasets:
  amazon:
    source: published
  yelp:
    source: published
  steam:
    source: published
    knowledge: {relation: encoder} # The authors released no relation knowledge for Steam.

knowledge:
  preference: published
  relation: published

seeds: [0]
protocols: [strict, refit]

settings:
  # As in the paper, a step is one batch however large the log. The default cap would act on Steam alone.
  # The relation weight is the authors'.
  llard: {max_steps: none, relation_weight: 0.01}
