"""Takes Q, K and V out of a Hugging Face model and diagnoses its heads. It downloads about 350 MB once."""

import torch
from transformers import AutoModel, AutoTokenizer

import assay

MODEL = "distilbert/distilgpt2"
TEXTS = [
    "The ferry left at dawn, and by noon the island had sunk below the horizon.",
    "To sort a list in place, call its sort method.",
    "Add the flour, then the eggs, and stir until no lumps remain in the batter.",
    "Prices rose again in March, though more slowly than in the two months before.",
    "She asked whether the train had gone. It had.",
    "A prime number has exactly two divisors: one and itself.",
]


def load(**options):
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.pad_token = tokenizer.eos_token
    return AutoModel.from_pretrained(MODEL, **options), tokenizer(TEXTS, padding=True, return_tensors="pt")


def diagnose(model, batch):
    projections = []
    hooks = [
        block.attn.c_attn.register_forward_hook(lambda module, inputs, output: projections.append(output))
        for block in model.h
    ]
    with torch.no_grad():
        model(**batch)
    for hook in hooks:
        hook.remove()
    # From [layers, batch, tokens, 3 x heads x dim] to three of [layers, batch, heads, tokens, dim].
    q, k, v = torch.stack(projections).unflatten(-1, (3, model.config.n_head, -1)).permute(3, 0, 1, 4, 2, 5)
    return assay.attention(q, k, v, causal=True, attention_mask=batch["attention_mask"], name=MODEL)


if __name__ == "__main__":
    print(diagnose(*load()))
