"""One of two gloo processes: `python one_rank.py RANK FOLDER` writes its figures to FOLDER/RANK.json."""

import json
import sys
from datetime import timedelta
from pathlib import Path

import plain_pytorch
import torch
from meters import TASKS, UNITS, figures
from torch import distributed
from torch.utils.data import DataLoader, DistributedSampler

rank, folder = int(sys.argv[1]), Path(sys.argv[2])
distributed.init_process_group("gloo", (folder / "store").as_uri(), timedelta(minutes=3), 2, rank)
batches = [rows.numpy() for rows in DataLoader(range(UNITS), 3, sampler=DistributedSampler(range(UNITS)))]
torch.manual_seed(0)
example = plain_pytorch.evaluate(torch.nn.Identity(), plain_pytorch.blobs(101))
found = {"example": example.flat(), "rows": sum(map(len, batches))}
for name, task in TASKS.items():
    sampled, lopsided = task.fed(*batches, convert=torch.tensor), task.fed() if rank else task.make()
    found[name] = [figures(meter.merge_ranks()) for meter in (sampled, sampled, lopsided)]
(folder / f"{rank}.json").write_text(json.dumps(found))
distributed.destroy_process_group()
