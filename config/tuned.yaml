# Method settings chosen on validation pairs, by selector, such as `amazon/lightgcn/normal: {learning_rate: 0.003}`.
# Every config starts from these, unless it says `tuned: false`. Its own `settings` go on top.
# Each is the best trial in results/reference/tuning.csv, or else one of the further runs that docs/tuning.md counts.
amazon/gmf/normal: &gmf-normal {learning_rate: 0.001, l2: 0.01}
amazon/gmf/wbpr: {learning_rate: 0.001, l2: 0.01}
amazon/gmf/r-ce: &gmf-r-ce {exponent: 0.1, learning_rate: 0.001, l2: 0.01}
amazon/gmf/t-ce: &gmf-t-ce {drop_rate: 0.02, learning_rate: 0.001, l2: 0.01}
amazon/gmf/deca: &gmf-deca {negative_cost: 300.0, direction: 0.0, l2: 1.0, spread: 0.5}
amazon/gmf/sgdl: {window: 20, learning_rate: 0.001, l2: 0.01, weigher_rate: 0.0005}
amazon/gmf/rlmrec: &gmf-rlmrec {contrast_weight: 0.01, learning_rate: 0.001, l2: 0.01}
amazon/gmf/bod: &gmf-bod {uniformity_weight: 1.0, ranking_weight: 0.1}
amazon/gmf/llard: {l2: 0.01, patience: 40}
amazon/lightgcn/normal: &normal {learning_rate: 0.003, l2: 0.001}
amazon/lightgcn/wbpr: &wbpr {learning_rate: 0.003, l2: 0.001}
amazon/lightgcn/t-ce: &t-ce {drop_rate: 0.02, learning_rate: 0.001, l2: 0.001}
amazon/dcf: &dcf {drop_rate: 0.02, learning_rate: 0.001, l2: 0.001, relabel_rate: 0.09}
amazon/lightgcn/deca: &deca {negative_cost: 300.0, direction: 0.0, l2: 0.1, spread: 0.5}
amazon/sgl: &sgl {contrast_weight: 0.05, temperature: 0.2, drop_rate: 0.3}
amazon/simgcl: &simgcl {contrast_weight: 0.05, noise: 0.05}
amazon/lightgcn/sgdl: {window: 20, l2: 0.001, weigher_rate: 0.00005}
amazon/lightgcn/rlmrec: &rlmrec {contrast_weight: 0.01, l2: 0.001}
amazon/lightgcn/bod: &bod {uniformity_weight: 0.5, ranking_weight: 0.1}
amazon/lightgcn/llard: &llard {learning_rate: 0.001, alpha: 0.1, beta: 10.0}
amazon/ease: &ease {ridge: 50.0, item_exponent: 0.1, user_exponent: 0.3, dropout: 0.6}

# Yelp takes Amazon's values, but for these, which stall there with them.
yelp/gmf/wbpr: {learning_rate: 0.001, l2: 0.001}
yelp/gmf/sgdl: {window: 20, learning_rate: 0.001, l2: 0.001, weigher_rate: 0.0005}
yelp/gmf/llard: {l2: 0.01, patience: 120}
yelp/lightgcn/sgdl: {window: 20, l2: 0.001, weigher_rate: 0.0005}

yelp/gmf/normal: *gmf-normal
yelp/gmf/r-ce: *gmf-r-ce
yelp/gmf/t-ce: *gmf-t-ce
yelp/gmf/deca: *gmf-deca
yelp/gmf/rlmrec: *gmf-rlmrec
yelp/gmf/bod: *gmf-bod
yelp/lightgcn/normal: *normal
yelp/lightgcn/wbpr: *wbpr
yelp/lightgcn/t-ce: *t-ce
yelp/dcf: *dcf
yelp/lightgcn/deca: *deca
yelp/sgl: *sgl
yelp/simgcl: *simgcl
yelp/lightgcn/rlmrec: *rlmrec
yelp/lightgcn/bod: *bod
yelp/lightgcn/llard: *llard
yelp/ease: *ease
