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
  llard: *both
  ease: *both

table2: {datasets: [amazon], seeds: [0]}
figure3: {datasets: [amazon], seeds: [0]}
