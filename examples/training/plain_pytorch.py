"""Scores a classifier after each epoch, in one process or in several.

python examples/training/plain_pytorch.py
torchrun --standalone --nproc-per-node 2 examples/training/plain_pytorch.py
"""

import os

import torch
from torch import distributed
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

import assay


def blobs(rows):
    """Three overlapping clouds of points. Each row carries its id."""
    truth = torch.arange(rows) % 3
    return TensorDataset(torch.arange(rows), torch.randn(rows, 3) + 2 * torch.eye(3)[truth], truth)


def evaluate(model, data):
    sampler = DistributedSampler(data, shuffle=False) if distributed.is_initialized() else None
    meter = assay.Classification(metrics=["accuracy", "f1_macro", "roc_auc_macro"])
    with torch.inference_mode():
        for ids, features, truth in DataLoader(data, batch_size=32, sampler=sampler):
            # The sampler repeats rows to give every rank as many. With ids, a repeat counts once.
            meter.update(truth, logits=model(features), ids=ids)
        return meter.merge_ranks().report()


def main():
    torch.manual_seed(0)
    (_, features, truth), held_out = blobs(300).tensors, blobs(101)
    model = torch.nn.Linear(3, 3)
    optimiser = torch.optim.SGD(model.parameters(), lr=1.0)
    for epoch in range(5):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(features), truth).backward()
        optimiser.step()
        report = evaluate(model, held_out)
        if not distributed.is_initialized() or distributed.get_rank() == 0:
            print(epoch, report.flat("val/", intervals=False))
    return report


if __name__ == "__main__":
    if "RANK" in os.environ:
        distributed.init_process_group("gloo")
    main()
    if distributed.is_initialized():
        distributed.destroy_process_group()
