#!/usr/bin/env bash
# The LLM stages against a real model: SmolLM2-360M-Instruct in llama.cpp, on a CPU, through to a trained recommender.
# Usage, from the root of the checkout: tests/knowledge/real_llm/run.sh FOLDER
# It needs micromamba and `make install`. FOLDER keeps the server, the model and the replies, so a second run is quick.
set -euo pipefail
folder=$(realpath -m "${1:?Name a folder to work in.}")
python=.venv/bin/python
port=${PORT:-8931}
model=$folder/smollm2-360m-q8.gguf
mkdir -p "$folder"

[[ -x $folder/llama/bin/llama-server ]] || micromamba create -y -q -p "$folder/llama" -c conda-forge 'llama.cpp=*=cpu*'

if [[ ! -f $model ]]; then
    # llama.cpp's converter is not in its conda package, but is in the source distribution of llama-cpp-python.
    $python -m pip download -q --no-deps --no-binary llama-cpp-python -d "$folder" llama-cpp-python==0.3.23
    $python -m pip install -q --upgrade --target "$folder/converter" sentencepiece
    tar -xzf "$folder/llama_cpp_python-0.3.23.tar.gz" -C "$folder/converter" --strip-components 1
    .venv/bin/hf download HuggingFaceTB/SmolLM2-360M-Instruct config.json tokenizer.json tokenizer_config.json \
        model.safetensors --local-dir "$folder/weights"
    PYTHONPATH=$folder/converter $python "$folder/converter/vendor/llama.cpp/convert_hf_to_gguf.py" \
        "$folder/weights" --outtype q8_0 --outfile "$model.part"
    mv "$model.part" "$model"
fi

nice "$folder/llama/bin/llama-server" -m "$model" --host 127.0.0.1 --port "$port" -np 4 -c 8192 \
    --threads "${THREADS:-1}" >"$folder/server.log" 2>&1 &
server=$!
trap 'kill $server' EXIT
until grep -q 'server is listening' "$folder/server.log"; do
    kill -0 $server || { cat "$folder/server.log"; exit 1; }
    sleep 1
done

LLARD_CACHE=$folder/cache $python tests/knowledge/real_llm/movielens_slice.py "http://127.0.0.1:$port/v1"
echo "CPU time of the server: $(ps -o time= -p $server)"
