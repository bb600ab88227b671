# The runs behind results/reference/: Amazon in full, and Yelp without text.
datasets:
  amazon:
    source: published
    knowledge: {preference: published, relation: published}
  yelp:
    source: published
    profiles: false
    knowledge: {preference: none, relation: published}

seeds: [0]
protocols: [strict]
settings:
  normal: &both {protocols: [strict, refit]}
  llard: {<<: *both, relation_weight: 0.01} # The authors' weight.
  ease: *both
  llard-plus: *both
  amazon/normal: &seeds {seeds: [0, 1, 2]}
  amazon/llard: *seeds
  lightgcn/llard-plus: *seeds

table2: {datasets: [amazon], seeds: [0]}
figure3: {datasets: [amazon], seeds: [0]}
noise_detection: {datasets: [amazon]}
