# Method settings chosen on validation pairs, by selector, such as `amazon/lightgcn/normal: {learning_rate: 0.003}`.
# Every config starts from these, unless it says `tuned: false`. Its own `settings` go on top.
# These come from results/reference/tuning.csv. Yelp takes Amazon's values.
amazon/normal: &normal {learning_rate: 0.003, l2: 0.001}
yelp/normal: *normal
