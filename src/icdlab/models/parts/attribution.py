"""Which tokens a network's logit rests on."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn

from icdlab.training.batching import Batch
from icdlab.training.network import Network

ATTENTION, ATTENTION_GRADIENT, INPUT_GRADIENT = "attention", "attention-x-gradient", "input-gradient"
THROUGH_THE_ENCODER = (ATTENTION_GRADIENT, INPUT_GRADIENT)  # a backward pass for each code, so a note goes alone
Weigher = Callable[[int, Sequence[int]], Tensor]  # from a note of the batch and some codes, to codes x positions


class Encoder(nn.Module):
    width: int
    limit: int  # how many of a note's tokens are read
    kernel = ""  # a remark on its self-attention, if it has any
    packs = False  # it does no work on padding
    is_large = False  # it predicts in the precision that it was trained in, and not in fp32

    def embedding_module(self) -> nn.Module:
        raise NotImplementedError

    def places(self, tokens: int) -> Tensor:
        """For a lone note, the position of each token among the states."""
        return torch.arange(tokens)

    def onto_tokens(self, attention: Tensor) -> Tensor:
        """From attention to its states, codes x positions, to what those were made of."""
        return attention


class ExplainedNetwork(Network):
    encoder: Encoder
    methods: tuple[str, ...] = (ATTENTION, ATTENTION_GRADIENT)

    @property
    def limit(self) -> int:
        return self.encoder.limit

    def explain(self, batch: Batch, method: str) -> tuple[Tensor, Weigher]:
        """The logits, and from the same pass the weights."""
        if method in THROUGH_THE_ENCODER:
            return self._explain_by_gradients(batch, method)
        with torch.no_grad():
            output = self(batch)
        return output.logits, lambda note, columns: self.encoder.onto_tokens(output.attention[method][note, columns])

    def gradients(self, summary: Tensor, head_input: Tensor) -> tuple[Tensor, Tensor]:
        """Each logit's gradient at the head's input and at p_t, in closed form (appendix G): B x L x width."""
        raise NotImplementedError

    def _explain_by_gradients(self, batch: Batch, method: str) -> tuple[Tensor, Weigher]:
        """Edin et al. 2024: the norm of embedding x gradient, for AttInGrad times the attention."""
        embedded: list[Tensor] = []

        def capture(module: nn.Module, inputs: object, vectors: Tensor) -> Tensor:
            embedded.append(vectors.detach().requires_grad_())
            return embedded[-1]

        # cuDNN has no backward pass for an LSTM outside training.
        no_cudnn = torch.backends.cudnn.flags(enabled=False)
        with self.encoder.embedding_module().register_forward_hook(capture), torch.enable_grad(), no_cudnn:
            output = self(batch)

        def weigh(note: int, columns: Sequence[int]) -> Tensor:
            weights = torch.stack(
                [p.norm(dim=-1).flatten() for p in times_gradient(output.logits, embedded[0], columns)]
            )
            if method == ATTENTION_GRADIENT:
                attention = self.encoder.onto_tokens(torch.stack(list(output.attention.values())).mean(0)[0])
                shared = min(weights.shape[1], attention.shape[1])  # either may end in padding
                weights = weights[:, :shared] * attention.expand(output.logits.shape[1], -1)[columns, :shared]
            return weights / weights.sum(dim=1, keepdim=True).clamp_min(1e-30)

        return output.logits, weigh


def times_gradient(logits: Tensor, values: Tensor, columns: Sequence[int]) -> Iterator[Tensor]:
    """For each of a lone note's codes, `values` times the gradient of its logit at them."""
    for column in columns:
        chosen = torch.zeros_like(logits)
        chosen[0, column] = 1
        yield torch.autograd.grad(logits, values, chosen, retain_graph=True)[0] * values.detach()
