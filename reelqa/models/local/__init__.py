"""Models that run in this process. These modules import torch, so they are imported on first use."""
