"""Teaches a small transformer to reverse a sequence, and logs every layer's norms at each step.

Usage: python examples/transformer.py [DIRECTORY [STEPS]]
"""

import sys

import torch
from torch import nn

import ringscribe
from ringscribe.training import LayerStats

TOKENS, LENGTH, WIDTH, BATCH = 10, 8, 32, 32


class Reverser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(TOKENS, WIDTH)
        self.places = nn.Parameter(torch.randn(LENGTH, WIDTH))
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, dropout=0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2)
        self.head = nn.Linear(WIDTH, TOKENS)

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.head(self.encoder(self.tokens(sequences) + self.places))
        return scores


def main(directory: str, steps: int) -> None:
    torch.manual_seed(0)
    model = Reverser()
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    with ringscribe.Writer(directory) as writer:
        layers = LayerStats(writer, model)
        for step in range(steps):
            sequences = torch.randint(TOKENS, (BATCH, LENGTH))
            loss = nn.functional.cross_entropy(model(sequences).mT, sequences.flip(1))
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            layers.record(step)  # Before clipping, which would hide a spike.
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            writer.scalar("loss", loss, step)


if __name__ == "__main__":
    given = sys.argv[1:]
    main(given[0] if given else "runs/transformer", int(given[1]) if given[1:] else 300)
