from llard.knowledge.published import RELATION_FILES, VECTOR_FILES
from llard.workflow.datasets import RlmrecFolder
from llard.workflow.stages import knowledge


def knowledge_file(dataset, part, refit=False):
    """Of the `preference` or the `relation` knowledge."""
    root = "llm" if getattr(dataset.knowledge, part) == "llm" else "knowledge"
    name = "vectors.safetensors" if part == "preference" else "relations.parquet"
    return f"results/{root}/{experiments.knowledge_folder(dataset, part, refit=refit)}/{name}"


def knowledge_of(wildcards):
    """These settings need no tracking, since the folder's name covers all that shape its content."""
    return experiments.of(wildcards.dataset, wildcards.knowledge).knowledge


def encoder_files(wildcards):
    """None, unless the encoder is a folder."""
    return sorted(filter(Path.is_file, Path(knowledge_of(wildcards).encoder).rglob("*")))


def rlmrec_folder(wildcards):
    return str(data_of(wildcards).path) if isinstance(data_of(wildcards), RlmrecFolder) else None


def encoded_texts(wildcards):
    """Both parts of the knowledge, refits and noisy copies all have the same texts, and so the same shards."""
    own, dataset = knowledge_of(wildcards), replace(dataset_of(wildcards), false_pairs=0)
    texts = replace(dataset, knowledge=replace(own, preference="encoder"))
    waits = shards("encode", experiments.knowledge_folder(texts, "preference")) if dataset.data.has_text() else []
    return encoder_files(wildcards) + waits


def vector_sources(wildcards):
    is_given = knowledge_of(wildcards).preference == "published" and rlmrec_folder(wildcards)
    return (is_given and data_of(wildcards).present(VECTOR_FILES)) or encoded_texts(wildcards)


def relation_sources(wildcards):
    if knowledge_of(wildcards).relation != "published":
        return encoded_texts(wildcards)
    own = data_of(wildcards)
    return (
        own.present(RELATION_FILES)
        if rlmrec_folder(wildcards)
        else fetched([f"{own.name}/{file}" for file in RELATION_FILES])
    )


LOCAL = dict(
    untracked={"settings": knowledge_of},
    folder=rlmrec_folder,
    refit=lambda wildcards: wildcards.knowledge.endswith("-refit"),
)


rule text_vectors:
    """Preference knowledge: one vector per user and item."""
    input:
        vector_sources,
        dataset=DATASET,
    output:
        out="results/knowledge/{dataset}/{knowledge}/vectors.safetensors",
    log:
        "results/logs/text_vectors/{dataset}/{knowledge}.log",
    threads: machine.threads(ENCODING)
    resources:
        **machine.resources(ENCODING),
    params:
        **call(knowledge.text_vectors, **LOCAL, reads=vector_sources),
    shell:
        RUN


rule relations:
    """Relation knowledge: noise, similar users and new interests."""
    input:
        relation_sources,
        dataset=DATASET,
    output:
        out="results/knowledge/{dataset}/{knowledge}/relations.parquet",
    log:
        "results/logs/relations/{dataset}/{knowledge}.log",
    threads: machine.threads(ENCODING)
    resources:
        **machine.resources(ENCODING),
    params:
        **call(
            knowledge.relations,
            **LOCAL,
            reads=relation_sources,
            name=lambda wildcards: getattr(data_of(wildcards), "name", None),
        ),
    shell:
        RUN


rule encode_shard:
    """Encode a share of a dataset's texts into the cache, if `shards` is above 1."""
    input:
        encoder_files,
        dataset=DATASET,
    output:
        touch("results/shards/encode_shard/{dataset}/{knowledge}/{shard}.done"),
    log:
        "results/logs/encode_shard/{dataset}/{knowledge}/{shard}.log",
    threads: machine.threads(ENCODING)
    resources:
        **machine.resources(ENCODING),
    params:
        **call(knowledge.encode_shard, reads=encoder_files, untracked={"settings": knowledge_of}),
    shell:
        RUN
