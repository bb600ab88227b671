# Replies are kept in the cache folder, which is no output, so any of these rules reruns for free.

from llard.knowledge import llm

LLM = "results/llm/{dataset}/{knowledge}"


def prompts(*kinds):
    return lambda wildcards: [llm.instruction_files(knowledge_of(wildcards).llm)[kind] for kind in kinds]


def shared(name):
    """The stages up to the ratings share a folder, and the two that finish the knowledge have their own."""

    def file(wildcards):
        folder = experiments.knowledge_folder(experiments.of(wildcards.dataset, wildcards.knowledge), "llm")
        return f"results/llm/{folder}/{name}.parquet"

    return file


def own_shards(rule):
    return lambda wildcards: (
        [] if wildcards.get("shard") else shards(rule, f"{wildcards.dataset}/{wildcards.knowledge}")
    )


rule llm_estimate:
    """Show the calls, tokens and cost that are still to come. It makes no call."""
    input:
        dataset=DATASET,
    output:
        out=f"{LLM}/estimate.json",
        # The profiles wait for this. Its content never changes, so a new estimate alone redoes nothing.
        shown=touch(f"{LLM}/estimate.shown"),
    log:
        "results/logs/llm_estimate/{dataset}/{knowledge}.log",
    threads: machine.threads(ASKING)
    resources:
        **machine.resources(ASKING),
    params:
        **call(llm.write_estimate, untracked={"settings": knowledge_of}),
    shell:
        RUN + " && cat {log:q} >&2"


rule llm_item_profiles:
    """Describe each item."""
    input:
        f"{LLM}/estimate.shown",
        prompts("item_profile"),
        own_shards("llm_item_profiles"),
        dataset=DATASET,
    output:
        out=f"{LLM}/item_profiles.parquet",
    log:
        "results/logs/llm_item_profiles/{dataset}/{knowledge}.log",
    threads: machine.threads(ASKING)
    resources:
        **machine.resources(ASKING),
    params:
        **call(llm.write_item_profiles, reads=prompts("item_profile"), untracked={"settings": knowledge_of}),
    shell:
        RUN


rule llm_user_profiles:
    """Describe each user's taste."""
    input:
        f"{LLM}/estimate.shown",
        prompts("user_profile"),
        own_shards("llm_user_profiles"),
        dataset=DATASET,
    output:
        out=f"{LLM}/user_profiles.parquet",
    log:
        "results/logs/llm_user_profiles/{dataset}/{knowledge}.log",
    threads: machine.threads(ASKING)
    resources:
        **machine.resources(ASKING),
    params:
        **call(llm.write_user_profiles, reads=prompts("user_profile"), untracked={"settings": knowledge_of}),
    shell:
        RUN


rule llm_keywords:
    """Condense each profile."""
    input:
        prompts("keywords"),
        own_shards("llm_keywords"),
        user_profiles=f"{LLM}/user_profiles.parquet",
        item_profiles=f"{LLM}/item_profiles.parquet",
    output:
        out=f"{LLM}/keywords.parquet",
    log:
        "results/logs/llm_keywords/{dataset}/{knowledge}.log",
    threads: machine.threads(ASKING)
    resources:
        **machine.resources(ASKING),
    params:
        **call(llm.write_keywords, reads=prompts("keywords"), untracked={"settings": knowledge_of}),
    shell:
        RUN


rule llm_vectors:
    """Preference knowledge, from profiles and keywords."""
    input:
        encoder_files,
        own_shards("llm_vectors"),
        dataset=DATASET,
        keywords=shared("keywords"),
    output:
        out=f"{LLM}/vectors.safetensors",
    log:
        "results/logs/llm_vectors/{dataset}/{knowledge}.log",
    threads: machine.threads(ENCODING)
    resources:
        **machine.resources(ENCODING),
    params:
        **call(llm.write_vectors, reads=encoder_files, untracked={"settings": knowledge_of}),
    shell:
        RUN


rule llm_ratings:
    """Step 1: rate every training pair."""
    input:
        prompts("ratings"),
        own_shards("llm_ratings"),
        dataset=DATASET,
        keywords=f"{LLM}/keywords.parquet",
    output:
        out=f"{LLM}/ratings.parquet",
    log:
        "results/logs/llm_ratings/{dataset}/{knowledge}.log",
    threads: machine.threads(ASKING)
    resources:
        **machine.resources(ASKING),
    params:
        **call(llm.write_ratings, reads=prompts("ratings"), untracked={"settings": knowledge_of}),
    shell:
        RUN


rule llm_relations:
    """Steps 2 to 4: noise, similar users and new interests."""
    input:
        prompts("noise", "similar_users", "interests"),
        own_shards("llm_relations"),
        dataset=DATASET,
        keywords=shared("keywords"),
        ratings=shared("ratings"),
    output:
        out=f"{LLM}/relations.parquet",
    log:
        "results/logs/llm_relations/{dataset}/{knowledge}.log",
    threads: machine.threads(ASKING)
    resources:
        **machine.resources(ASKING),
    params:
        **call(
            llm.write_relations,
            reads=prompts("noise", "similar_users", "interests"),
            untracked={"settings": knowledge_of},
        ),
    shell:
        RUN
