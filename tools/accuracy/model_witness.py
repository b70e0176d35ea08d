"""What transformers and llama.cpp really load and keep, beside what the product says."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

torch, transformers, gguf, hub = map(
    import_module, ("torch", "transformers", "gguf", "huggingface_hub")
)

MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2", "openai-community/gpt2"]
TOKENS = 300
MIB = 1 << 20
# transformers' names in a Llama, and llama.cpp's.
GGUF_NAMES = {
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "model.layers": "blk",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.o_proj": "attn_output",
    **{f"self_attn.{part}_proj": f"attn_{part}" for part in "qkv"},
    **{f"mlp.{part}_proj": f"ffn_{part}" for part in ("gate", "up", "down")},
}


class Row(NamedTuple):
    """One figure, and by how much the two may differ."""

    what: str
    ours: int | None
    theirs: float
    margin: float = 0


def figures(binary: str, model: str | Path, context: int, cache_type: str) -> dict[str, Any]:
    options = [f"--model={model}", f"--context={context}", f"--kv-cache-dtype={cache_type}"]
    output = subprocess.run([binary, "--no-probe", "--json", *options], stdout=subprocess.PIPE)
    found: dict[str, Any] = json.loads(output.stdout)["model"]
    return found


def cache_bytes(model: Any, tokens: int) -> int:
    with torch.no_grad():
        ids = torch.zeros(1, tokens, dtype=torch.long, device=model.device)
        cache = model(ids, use_cache=True).past_key_values
    kept = [getattr(layer, name, None) for layer in cache.layers for name in ("keys", "values")]
    return sum(tensor.nbytes for tensor in kept if tensor is not None)


def real_models(binary: str) -> Iterator[Row]:
    for name in MODELS:
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="auto")
        ours = figures(binary, name, TOKENS, str(model.dtype).removeprefix("torch."))
        weights = sum(tensor.nbytes for tensor in model.parameters())
        yield Row(f"{name} weights", ours["weights_bytes"], weights)
        yield Row(f"{name} cache", ours["kv_cache_bytes"], cache_bytes(model, TOKENS))


def write_gguf(name: str, path: Path) -> None:
    """The real weights and vocabulary. Their order within a head does not change any size."""
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    config, writer = model.config, gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    words = json.loads(Path(hub.hf_hub_download(name, "tokenizer.json")).read_text())["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(words["vocab"], key=words["vocab"].get))
    writer.add_token_merges(words["merges"])
    for own, tensor in model.named_parameters():
        for old, new in GGUF_NAMES.items():
            own = own.replace(old, new)
        writer.add_tensor(own, (tensor.half() if tensor.dim() > 1 else tensor).detach().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama(*words: str | Path) -> str:
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return done.stderr.decode(errors="replace")


def real_gguf(binary: str, folder: Path) -> Iterator[Row]:
    whole, small = folder / "f16.gguf", folder / "q4_k_m.gguf"
    write_gguf(MODELS[0], whole)
    llama("llama-quantize", whole, small, "Q4_K_M")
    llama("llama-gguf-split", "--split-max-tensors", "100", small, folder / "split")
    for path, kind in [(whole, "f16"), (small, "q8_0"), (min(folder.glob("split-*")), "q4_0")]:
        options = ["-c", "4096", "-ctk", kind, "-ctv", kind, "--no-repack", "--no-mmap", "-v"]
        log = llama("llama-completion", "-m", path, "-p", "a", "-n", "1", "-fit", "off", *options)
        ours = figures(binary, path, 4096, kind)
        for what, field, line in [
            ("weights", "weights_bytes", "CPU model buffer size"),
            (f"{kind} cache", "kv_cache_bytes", "CPU KV buffer size"),
        ]:
            # The log has two decimals.
            logged = float(re.findall(rf"{line} = +([\d.]+) MiB", log)[-1]) * MIB
            yield Row(f"{path.name} {what}", ours[field], logged, 0.0051 * MIB)


def architectures(binary: str, folder: Path, only: list[str]) -> Iterator[Row]:
    """Each one that runs without weights, from its default config."""
    classes = import_module("transformers.models.auto.modeling_auto")
    for kind, name in classes.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.items():
        if only and kind not in only:
            continue
        try:
            config = transformers.AutoConfig.for_model(kind, architectures=[name])
            config.save_pretrained(folder / kind)
            with torch.device("meta"):
                model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
            text = config.get_text_config()
            tokens = min(getattr(text, "max_position_embeddings", None) or 2048, 16384)
            theirs = cache_bytes(model, tokens)
        except Exception:
            continue
        ours = figures(binary, folder / kind, tokens, "bf16")["kv_cache_bytes"]
        # Some keep a little that their config does not state.
        yield Row(f"{kind} cache", ours, theirs, theirs / 20)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--architectures", nargs="*", help="try these of transformers, or all")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    counts = {"agree": 0, "unknown": 0, "DIFFER": 0}
    with tempfile.TemporaryDirectory() as folder:
        if options.architectures is not None:
            rows = list(architectures(options.binary, Path(folder), options.architectures))
        else:
            rows = [*real_models(options.binary), *real_gguf(options.binary, Path(folder))]
    for what, ours, theirs, margin in rows:
        agrees = ours is not None and abs(ours - theirs) <= margin
        is_unknown = ours is None and options.architectures is not None
        result = "agree" if agrees else "unknown" if is_unknown else "DIFFER"
        counts[result] += 1
        print(f"{what:50}{ours or 0:>15,}{theirs:>15,.0f}  {result}")
    print(", ".join(f"{count} {result}" for result, count in counts.items()))
    return 1 if counts["DIFFER"] or not counts["agree"] else 0


if __name__ == "__main__":
    sys.exit(main())
