# With `shards` above 1, these fill the cache side by side, and their stage's own job then finds its work done.


use rule llm_item_profiles as llm_item_profiles_shard with:
    output:
        touch("results/shards/llm_item_profiles_shard/{dataset}/{knowledge}/{shard}.done"),
    log:
        "results/logs/llm_item_profiles_shard/{dataset}/{knowledge}/{shard}.log",


use rule llm_user_profiles as llm_user_profiles_shard with:
    output:
        touch("results/shards/llm_user_profiles_shard/{dataset}/{knowledge}/{shard}.done"),
    log:
        "results/logs/llm_user_profiles_shard/{dataset}/{knowledge}/{shard}.log",


use rule llm_keywords as llm_keywords_shard with:
    output:
        touch("results/shards/llm_keywords_shard/{dataset}/{knowledge}/{shard}.done"),
    log:
        "results/logs/llm_keywords_shard/{dataset}/{knowledge}/{shard}.log",


use rule llm_vectors as llm_vectors_shard with:
    output:
        touch("results/shards/llm_vectors_shard/{dataset}/{knowledge}/{shard}.done"),
    log:
        "results/logs/llm_vectors_shard/{dataset}/{knowledge}/{shard}.log",


use rule llm_ratings as llm_ratings_shard with:
    output:
        touch("results/shards/llm_ratings_shard/{dataset}/{knowledge}/{shard}.done"),
    log:
        "results/logs/llm_ratings_shard/{dataset}/{knowledge}/{shard}.log",


use rule llm_relations as llm_relations_shard with:
    output:
        touch("results/shards/llm_relations_shard/{dataset}/{knowledge}/{shard}.done"),
    log:
        "results/logs/llm_relations_shard/{dataset}/{knowledge}/{shard}.log",
