"""Which tokens a network's logit rests on."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from icdlab.training.batching import Batch
from icdlab.training.network import Network

ATTENTION, ATTENTION_GRADIENT, INPUT_GRADIENT = "attention", "attention-x-gradient", "input-gradient"


class Encoder(nn.Module):
    width: int
    limit: int  # how many of a note's tokens are read

    def embedding_module(self) -> nn.Module:
        raise NotImplementedError

    def places(self, tokens: int) -> Tensor:
        """For a lone note, the position of each token among the states."""
        return torch.arange(tokens)


class ExplainedNetwork(Network):
    encoder: Encoder
    methods: tuple[str, ...] = (ATTENTION, ATTENTION_GRADIENT)

    @property
    def limit(self) -> int:
        return self.encoder.limit

    def token_weights(self, batch: Batch, columns: Sequence[int], method: str) -> Tensor:
        """Codes x tokens, for a batch of one note."""
        places = self.encoder.places(int(batch.lengths[0]))
        if method in (ATTENTION_GRADIENT, INPUT_GRADIENT):
            return self._gradient_weights(batch, columns, method)[:, places]
        with torch.no_grad():
            return self(batch).attention[method][0, columns][:, places]

    def concept_terms(self, concept_logits: Tensor) -> Tensor:
        """L x C: what each concept adds to each logit, in a network whose concepts decide the codes."""
        raise NotImplementedError

    def gradients(self, summary: Tensor, head_input: Tensor) -> tuple[Tensor, Tensor]:
        """Each logit's gradient at the head's input and at p_t, in closed form (appendix G): B x L x width."""
        raise NotImplementedError

    def _gradient_weights(self, batch: Batch, columns: Sequence[int], method: str) -> Tensor:
        """Edin et al. 2024: the norm of embedding x gradient, for AttInGrad times the attention."""
        embedded: list[Tensor] = []

        def capture(module: nn.Module, inputs: object, vectors: Tensor) -> Tensor:
            embedded.append(vectors.detach().requires_grad_())
            return embedded[-1]

        # cuDNN has no backward pass for an LSTM outside training.
        no_cudnn = torch.backends.cudnn.flags(enabled=False)
        with self.encoder.embedding_module().register_forward_hook(capture), torch.enable_grad(), no_cudnn:
            output = self(batch)
            gradients = (torch.autograd.grad(output.logits[0, c], embedded[0], retain_graph=True)[0] for c in columns)
            weights = torch.stack([(gradient * embedded[0]).norm(dim=-1).flatten() for gradient in gradients])
        if method == ATTENTION_GRADIENT:
            attention = torch.stack(list(output.attention.values())).mean(0)[0]
            weights = weights[:, : attention.shape[1]] * attention.expand(output.logits.shape[1], -1)[columns]
        return weights / weights.sum(dim=1, keepdim=True).clamp_min(1e-30)
