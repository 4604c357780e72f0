"""Models of LoD tensors: recurrences, CRFs, CTC decoding, their scores, and beam search."""

from __future__ import annotations

from typing import Any

from paddleshim._ir.node import Value
from paddleshim._ops.builders import also_gives, builds, k
from paddleshim._ops.lowering import Lowering, lowers
from paddleshim._ops.schema import define, hint
from paddleshim._unsupported import require

# Recurrences

_ACTIVATIONS: dict[str, Any] = {
    "gate_activation": "sigmoid",
    "cell_activation": "tanh",
    "candidate_activation": "tanh",
}
_LSTM = {"use_peepholes": True, "is_reverse": False, "is_test": hint(False), **_ACTIVATIONS}
define(
    "lstm",
    "input h0? c0? weight bias -> hidden cell batch_gate~ batch_cell_pre_act~",
    "Input Weight Bias",
    **_LSTM,
)
define(
    "lstmp",
    "input h0? c0? weight proj_weight bias "
    "-> projection cell batch_gate~ batch_cell_pre_act~ batch_hidden~",
    **_LSTM,
    proj_activation="tanh",
    cell_clip=0.0,
    proj_clip=0.0,
)
define(
    "gru",
    "input h0? weight bias? -> batch_gate~ batch_reset_hidden_prev~ batch_hidden~ hidden",
    "Input Weight",
    activation="tanh",
    gate_activation="sigmoid",
    is_reverse=False,
    origin_mode=False,
    is_test=hint(False),
)
define(
    "attention_lstm",
    "x c0 h0? attention_weight attention_bias? attention_scalar? attention_scalar_bias? "
    "lstm_weight:LSTMWeight lstm_bias:LSTMBias -> hidden cell attentioned_x~ "
    "attention_fc_out:AttentionFCOut~ lstm_x:LSTMX~ lstm_out:LSTMOUT~",
    "X C0 AttentionWeight LSTMWeight LSTMBias",
    **_ACTIVATIONS,
)

builds("gru")(lambda **arguments: (None, None, None, k.gru(**arguments)))


@also_gives("gru", "batch_gate batch_reset_hidden_prev batch_hidden")
def _gru_gates(_: None, origin_mode: bool, **arguments: Any) -> Any:
    return k.gru_gates(hidden=k.gru(origin_mode=origin_mode, **arguments), **arguments)


# Tags and transcripts

define(
    "linear_chain_crf",
    "emission transition label length? -> alpha~ emission_exps~ transition_exps~ log_likelihood",
)
define("crf_decoding", "emission transition label? length? -> viterbi_path")
define(
    "chunk_eval",
    "inference label seq_length? "
    "-> precision recall f1_score:F1-Score num_infer_chunks num_label_chunks num_correct_chunks",
    num_chunk_types=1,
    chunk_scheme="IOB",
    excluded_chunk_types=[],
)
define(
    "ctc_align",
    "input input_length? -> output output_length?",
    "Input -> Output",
    blank=0,
    merge_repeated=True,
    padding_value=0,
)
define(
    "edit_distance",
    "hyps refs hypslength:HypsLength? refslength:RefsLength? -> sequencenum:SequenceNum out",
    normalized=False,
)

builds("linear_chain_crf")(lambda **arguments: (None, None, None, k.linear_chain_crf(**arguments)))


@also_gives("linear_chain_crf", "alpha emission_exps transition_exps")
def _crf_paths(_: None, label: Any, **arguments: Any) -> Any:
    return k.crf_paths(**arguments)


@lowers("gru", "linear_chain_crf")
def _last_output(to: Lowering, **arguments: Any) -> Any:
    return to.same(**arguments)[-1]


@builds("edit_distance")
def _distances(hyps: Any, refs: Any, hypslength: Any, refslength: Any, normalized: bool) -> Any:
    return k.edit_distance(hyps, refs, hypslength, refslength, (), normalized)[::-1]


@lowers("edit_distance")
def _write_distances(
    to: Lowering, guesses: Value, labels: Value, ignored: list[int], normalized: bool, **sizes: Any
) -> Any:
    lengths = dict(zip(("hypslength", "refslength"), sizes.values(), strict=True))
    if ignored:
        require(not any(lengths.values()), "ignoring tokens of padded sequences")
        guesses, labels = (
            to.emit("sequence_erase", x=x, tokens=ignored) for x in (guesses, labels)
        )
    return to.emit("edit_distance", hyps=guesses, refs=labels, normalized=normalized, **lengths)[
        ::-1
    ]


lowers("sequence_ctc_loss")(lambda to, **arguments: to.emit("warpctc", **arguments))

# Beam search

define(
    "beam_search",
    "pre_ids:pre_ids pre_scores:pre_scores ids:ids? scores:scores "
    "-> selected_ids:selected_ids selected_scores:selected_scores parent_idx:parent_idx?",
    "pre_ids pre_scores scores -> selected_ids selected_scores",
    level=0,
    beam_size=1,
    end_id=0,
    is_accumulated=True,
)
define("beam_search_decode", "ids scores -> sentence_ids sentence_scores", beam_size=1, end_id=0)
