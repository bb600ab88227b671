# Method settings chosen on validation pairs, by selector, such as `amazon/lightgcn/normal: {learning_rate: 0.003}`.
# Every config starts from these, unless it says `tuned: false`. Its own `settings` go on top.
# These come from results/reference/tuning.csv. Yelp takes Amazon's values, but for R-CE, which that l2 stalls there,
# and LLaRD, whose published row there has the paper's.
amazon/normal: &normal {learning_rate: 0.003, l2: 0.001}
yelp/normal: *normal
amazon/gmf/r-ce: {exponent: 0.1, learning_rate: 0.001, l2: 0.01}
amazon/gmf/t-ce: &t-ce {drop_rate: 0.02, learning_rate: 0.001, l2: 0.001}
yelp/gmf/t-ce: *t-ce
amazon/ease: &ease {ridge: 50.0, item_exponent: 0.1, user_exponent: 0.3, dropout: 0.6}
yelp/ease: *ease
amazon/lightgcn/sgl: &sgl {contrast_weight: 0.05, temperature: 0.2, drop_rate: 0.3}
yelp/lightgcn/sgl: *sgl
amazon/lightgcn/simgcl: &simgcl {contrast_weight: 0.05, noise: 0.05}
yelp/lightgcn/simgcl: *simgcl
amazon/lightgcn/bod: &bod {uniformity_weight: 0.5, ranking_weight: 0.1}
yelp/lightgcn/bod: *bod
amazon/lightgcn/rlmrec: &lightgcn-rlmrec {contrast_weight: 0.01, l2: 0.001}
yelp/lightgcn/rlmrec: *lightgcn-rlmrec
amazon/lightgcn/llard: &lightgcn-llard {learning_rate: 0.001, alpha: 0.1, beta: 10.0}
yelp/lightgcn/llard: *lightgcn-llard
amazon/lightgcn/t-ce: &lightgcn-t-ce {drop_rate: 0.02, learning_rate: 0.001, l2: 0.001}
yelp/lightgcn/t-ce: *lightgcn-t-ce
amazon/lightgcn/wbpr: &lightgcn-wbpr {learning_rate: 0.003, l2: 0.001}
yelp/lightgcn/wbpr: *lightgcn-wbpr
amazon/gmf/bod: &gmf-bod {uniformity_weight: 1.0, ranking_weight: 0.1}
yelp/gmf/bod: *gmf-bod
amazon/gmf/rlmrec: &gmf-rlmrec {contrast_weight: 0.01, l2: 0.001}
yelp/gmf/rlmrec: *gmf-rlmrec
amazon/lightgcn/dcf: &lightgcn-dcf {drop_rate: 0.02, learning_rate: 0.001, l2: 0.001, relabel_rate: 0.09}
yelp/lightgcn/dcf: *lightgcn-dcf
amazon/lightgcn/deca: &lightgcn-deca {negative_cost: 300.0, direction: 0.0, l2: 0.1, spread: 0.5}
yelp/lightgcn/deca: *lightgcn-deca
amazon/gmf/deca: &gmf-deca {negative_cost: 300.0, direction: 0.0, l2: 1.0, spread: 0.5}
yelp/gmf/deca: *gmf-deca
amazon/sgdl: &sgdl {window: 20, l2: 0.001, weigher_rate: 0.0005}
yelp/sgdl: *sgdl
amazon/gmf/normal: &gmf-normal {learning_rate: 0.001, l2: 0.01}
yelp/gmf/normal: *gmf-normal
amazon/gmf/wbpr: &gmf-wbpr {learning_rate: 0.001, l2: 0.01}
yelp/gmf/wbpr: {learning_rate: 0.001, l2: 0.001}
yelp/gmf/r-ce: {exponent: 0.2, learning_rate: 0.001, l2: 0.001}
