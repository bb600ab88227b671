# The runs behind results/reference/comparisons.csv. docs/real-logs.md says where each file comes from.
datasets: {movielens: {source: movielens}} # Only the paper's tables read this.

comparisons:
  # The next weeks.
  retail: &retail {log: data/online_retail.csv, test_from: "2011-11-25T12:50", seeds: 3}
  retail-repeats: {<<: *retail, repeats: true}
  beauty-60-days: {log: data/beauty.csv, test_from: "2014-05-24", seeds: 3}
  retailrocket: &rocket {log: data/retailrocket.csv, test_from: "2015-09-04T02:51:41", targets: buy, repeats: true, seeds: 3}
  retailrocket-without-event-types: {<<: *rocket, use_weights: false, baselines: false}

  # The next item. The records train on all but each user's last two.
  beauty-records: &records
    log: data/beauty.csv
    split: leave-last-out
    refit: false
    baselines: false
    metrics: [ndcg@10, hit_rate@10]
    seeds: 3
  beauty-refit: {<<: *records, refit: true}
  beauty-ties-shuffled: {<<: *records, log: data/beauty_shuffled.csv, seeds: 1}
  beauty-sasrec: {<<: *records, methods: [sasrec], seeds: 1}
  sports-records: {<<: *records, log: data/sports.csv}
  ml1m-records: {<<: *records, log: data/ml1m.csv, time_column: position, rating_column: none}
  yoochoose: {log: data/yoochoose.tsv, split: leave-last-out, repeats: true, methods: [sasrec], metrics: [ndcg@10, hit_rate@10]}

  # No times.
  gowalla:
    log: data/gowalla_train.csv
    test: data/gowalla_test.csv
    baselines: false
    metrics: [recall@20, ndcg@20]
    seeds: 3
