"""Sets PyTorch's training steps beside cornu's. Run by scripts/gpu-check, as `gpu.py DEVICE`.

Standard input has a line `step NAME MILLISECONDS` for each workload. Both sides compute in plain
float32. PyTorch gets the easier task: its samples are on the device already, and it has no metric.
"""

import re
import sys

import catalog
import torch
from measure import seconds
from torch_peer import batch_of, build

STEPS = 20


def step_milliseconds(workload: catalog.Workload, device: torch.device) -> float:
    shape = (workload.batch_size, *workload.shape)
    x = torch.randint(catalog.TOKENS, shape) if workload.reads_tokens else torch.rand(shape)
    y = torch.randint(workload.classes, shape[:1], device=device)
    model, x = build(workload, x).to(device), batch_of(x.to(device))
    optimizer = (
        torch.optim.SGD(model.parameters(), 0.05, workload.momentum, fused=True)
        if workload.momentum
        else torch.optim.Adam(model.parameters(), fused=True)
    )

    def steps() -> float:
        for _ in range(STEPS):
            loss = torch.nn.functional.cross_entropy(model(x), y)
            torch.autograd.backward(loss)
            optimizer.step()
            optimizer.zero_grad()
        return float(loss.item())  # Waits for the device.

    return 1e3 * seconds(steps) / STEPS


if __name__ == "__main__":
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    print("| Workload | cornu, ms | PyTorch, ms | Speed-up |\n|---|---|---|---|")
    for name, ours in re.findall(r"^step (\w+) (\S+)$", sys.stdin.read(), re.MULTILINE):
        theirs = step_milliseconds(catalog.WORKLOADS[name], torch.device(sys.argv[1]))
        print(f"| {name} | {float(ours):.3g} | {theirs:.3g} | {theirs / float(ours):.2f} |")
