"""Gives Hugging Face's Trainer a `compute_metrics`. The model is tiny and new, so nothing is downloaded."""

import tempfile

import torch
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments

import assay


def compute_metrics(prediction):
    """The Trainer has already gathered the ranks and dropped the sampler's padding."""
    return assay.classify(prediction.label_ids, logits=prediction.predictions).flat()


def sentences(rows):
    """Each class favours its own few tokens."""
    return [{"input_ids": torch.randint(12, (8,)) + 4 * (row % 3), "labels": row % 3} for row in range(rows)]


def trained(folder):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    trainer = Trainer(
        BertForSequenceClassification(BertConfig(vocab_size=20, num_labels=3, **sizes)),
        TrainingArguments(
            folder,
            per_device_train_batch_size=30,
            learning_rate=0.02,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            use_cpu=True,
        ),
        train_dataset=sentences(300),
        eval_dataset=sentences(101),
        compute_metrics=compute_metrics,
    )
    trainer.train()
    return trainer


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        trained(folder).evaluate()
