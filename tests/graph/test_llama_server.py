"""Generation against a real llama.cpp server, whose tiny model makes real mistakes."""

import json
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import gguf
import pytest
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

from kgwatch.errors import KgwatchError
from kgwatch.graph.generate import generate_graph
from kgwatch.graph.settings import GraphSettings
from tests.programs import require_program

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_gguf(folder, path):
    config, tokenizer, chat = (
        json.loads((folder / f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for key, tensor in load_file(folder / "model.safetensors").items():
        name, values = names.get_name(key, try_suffixes=(".weight",)), tensor.float().numpy()
        if "q_proj" in key or "k_proj" in key:  # llama.cpp interleaves the rotary halves.
            halves = values.reshape(-1, 2, head // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim == 2 else "F32"]
        writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture
def llama_server(tmp_path):
    require_program("llama-server")
    files = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    write_gguf(Path(snapshot_download(MODEL, allow_patterns=files)), tmp_path / "model.gguf")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --threads 1 --parallel 1 --ctx-size 4096 --seed 0"
    server = subprocess.Popen(["llama-server", "-m", tmp_path / "model.gguf", *options.split()])
    try:
        while True:
            assert server.poll() is None, "llama-server stopped"
            try:
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=60).close()
                break
            except OSError:
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()
        (tmp_path / "model.gguf").unlink()


def test_a_real_server_keeps_to_the_schema(llama_server, tmp_path):
    settings = GraphSettings(endpoint=llama_server, model=MODEL, depth=2, width=2, corrections=1)
    # Whether so small a model connects its levels varies with the CPU. The protocol must not.
    try:
        result = generate_graph("Arson", settings, None, tmp_path)
        transcript = result.transcript
        assert len(result.graph.levels) == 2
    except KgwatchError as error:
        assert "no valid concept was left in level 2" in str(error)
        transcript = json.loads((tmp_path / "failed/Arson.json").read_bytes())

    requests = [entry for entry in transcript if entry["step"] != "pruning"]
    assert {"concepts", "edges"} <= {entry["step"] for entry in requests}
    for entry in requests:
        assert "unusable" not in entry
        assert entry["prompt_tokens"] > 50 and entry["completion_tokens"] > 0
        assert len(json.loads(entry["reply"]).get("concepts", [])) <= 2
