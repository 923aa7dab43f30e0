"""Rows of bits, packed 32 to a word."""

import operator
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
lazy from rdkit import DataStructs

from fastmetric.engine import backends
from fastmetric.operands.arrays import (
    as_matrix,
    as_numbers,
    numbered_blocks,
    stored_blocks,
)
from fastmetric.operands.sparse import Sparse, is_sparse
from fastmetric.types import Array, Operand

type BitOrder = Literal["big", "little"]
_REVERSED = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little"))
"""Each byte with its bits in the other order."""


def word_count(bits: int) -> int:
    return -(-bits // 32)


def pack_into(words: Array, block: Array, mask: int = 255) -> None:
    """Fill rows of words with a bit for each entry: whether it is not 0, within the mask."""
    backends.kernels.pack_bits(block if block.itemsize == 1 else block != 0, mask, words)


def refuse_gaps(operand: Operand, name: str, **_: Any) -> None:
    if operand.dtype.kind == "f":
        for block in stored_blocks(operand):
            if block.size and np.isnan(block.max()):
                raise ValueError(f"{name} holds NaN, which is not a bit; fill or drop the gaps")


def packed(operand: Operand) -> Array:
    """The words of any operand, in which a non-zero number is 1."""
    if isinstance(operand, Bits):
        return operand.words
    words = np.empty((operand.shape[0], word_count(operand.shape[1])), np.uint32)
    for rows, block in numbered_blocks(operand):
        pack_into(words[rows], block)
    return words


class Bits:
    """Rows of bits, accepted wherever an array is, with the values that the array would give.

    ``Bits(array)`` packs a 2-dimensional array, in which any non-zero number is 1 and NaN is an
    error. Indexing selects rows, and always gives a 2-dimensional `Bits`.

    >>> bits = Bits([[1, 0, 1], [0, 0, 7]])
    >>> bits.shape, bits.counts
    ((2, 3), array([2, 1]))
    >>> bits[1].unpack()
    array([[False, False,  True]])
    """

    __slots__ = ("shape", "words")
    shape: tuple[int, int]
    words: Array
    """uint32 rows whose bytes are ``np.packbits``' own, with the spare bits 0."""
    dtype = np.dtype(bool)
    ndim = 2

    def __init__(self, array: Any) -> None:
        if not isinstance(array, Bits):
            sparse = is_sparse(array)
            array = Sparse.copy_of(array, "array") if sparse else as_matrix(array, "array")
            array = as_numbers(array, "array")
            refuse_gaps(array, "array")
        self.words, self.shape = packed(array), array.shape

    @classmethod
    def _of(cls, words: Array, n_bits: int) -> Bits:
        bits = object.__new__(cls)
        bits.words, bits.shape = words, (len(words), n_bits)
        return bits

    @classmethod
    def from_packed(cls, u8: Any, n_bits: int | None = None, bitorder: BitOrder = "big") -> Bits:
        """From rows of bytes as ``np.packbits`` makes them. Bits past `n_bits` are ignored.

        >>> Bits.from_packed(np.uint8([[0b10110111]]), n_bits=5).unpack().astype(int)
        array([[1, 0, 1, 1, 0]])
        """
        given = as_matrix(u8, "u8")
        if given.dtype != np.uint8:
            raise TypeError(
                f"u8 must be a uint8 array, not {given.dtype}; for wider hashes use Bits.from_ints"
            )
        if bitorder not in ("big", "little"):
            raise ValueError(f"bitorder must be 'big' or 'little', not {bitorder!r}")
        n_bits = _checked_length(n_bits, 8 * given.shape[1])
        words = np.zeros((len(given), word_count(n_bits)), np.uint32)
        used = words.view(np.uint8)[:, : -(-n_bits // 8)]
        for rows, block in numbered_blocks(given[:, : used.shape[1]]):
            used[rows] = block if bitorder == "big" else _REVERSED.take(block)
        if n_bits % 8:
            used[:, -1] &= 0xFF00 >> n_bits % 8 & 0xFF
        return cls._of(words, n_bits)

    @classmethod
    def from_ints(cls, hashes: Any, n_bits: int = 64) -> Bits:
        """A row from each integer, top bit first. Negative ones are in two's complement.

        Floats are refused, since they have already lost bits, and so are values that need more
        than `n_bits`.

        >>> Bits.from_ints([5, -1], n_bits=4).unpack().astype(int)
        array([[0, 1, 0, 1],
               [1, 1, 1, 1]])
        """
        if (n_bits := operator.index(n_bits)) < 1:
            raise ValueError(f"n_bits must be at least 1, not {n_bits}")
        if np.ma.is_masked(hashes):
            raise ValueError("hashes has masked entries, which have no bits; drop them")
        values = np.asarray(hashes) if hasattr(hashes, "__array__") else np.array([*hashes], object)
        if values.ndim != 1:
            raise ValueError(f"hashes must have one integer a row, but has shape {values.shape}")
        if values.dtype.kind not in "iu" or n_bits > 64:
            try:
                values = np.array([operator.index(v) for v in values.tolist()], object)
            except TypeError as error:
                raise TypeError(f"hashes must be integers, as floats lose bits: {error}") from None
        for extreme in (int(values.min()), int(values.max())) if len(values) else ():
            if not -(2 ** (n_bits - 1)) <= extreme < 2**n_bits:
                raise ValueError(f"hashes holds {extreme}, which needs more than {n_bits} bits")
        size = max(8, -(-n_bits // 8))
        if values.dtype == object:
            rows = (((v % 2**n_bits) << 8 * size - n_bits).to_bytes(size) for v in values)
            data = np.frombuffer(b"".join(rows), np.uint8)
        else:
            data = (values.astype(np.uint64) << np.uint64(64 - n_bits)).astype(">u8").view(np.uint8)
        return cls.from_packed(data.reshape(-1, size), n_bits)

    @classmethod
    def from_hex(
        cls, strings: Iterable[str], n_bits: int | None = None, bitorder: BitOrder = "big"
    ) -> Bits:
        """A row from each string of hex digits, four bits to a digit.

        With ``bitorder="little"`` each byte starts at its lowest bit, as in FPS files.

        >>> Bits.from_hex(["a0f", "001"]).counts
        array([6, 1])
        """
        if isinstance(strings, str | bytes):
            raise TypeError("strings must hold one string a row; put a single one in a list")
        rows, digits = [], None
        for i, text in enumerate(strings):
            if not isinstance(text, str | bytes):
                raise TypeError(f"strings[{i}] must be a string of hex digits, not {text!r}")
            text = (text if isinstance(text, str) else text.decode("latin-1")).strip()
            text = text.lower().removeprefix("0x")
            digits = len(text) if digits is None else digits
            if text.strip("0123456789abcdef"):
                raise ValueError(f"strings[{i}] is not hexadecimal: {text[:40]!r}")
            if len(text) != digits:
                raise ValueError(
                    f"strings[{i}] has {len(text)} digits, but strings[0] has {digits}"
                )
            if digits % 2:
                text = text[:-1] + "0" + text[-1] if bitorder == "little" else text + "0"
            rows.append(text)
        digits = digits or 0
        data: Array = np.frombuffer(bytes.fromhex("".join(rows)), np.uint8)
        data = data.reshape(len(rows), -(-digits // 2))
        return cls.from_packed(data, _checked_length(n_bits, 4 * digits), bitorder)

    @classmethod
    def from_rdkit(cls, fingerprints: Iterable[Any]) -> Bits:
        """A row from each of RDKit's ``ExplicitBitVect`` fingerprints, with bit i in column i.

        >>> from rdkit import DataStructs
        >>> Bits.from_rdkit([DataStructs.CreateFromBitString("01101")]).unpack().astype(int)
        array([[0, 1, 1, 0, 1]])
        """
        vectors = list(fingerprints)
        for i, vector in enumerate(vectors):
            if not isinstance(vector, DataStructs.ExplicitBitVect):
                raise TypeError(
                    f"fingerprints[{i}] must be an ExplicitBitVect, not {type(vector).__name__}"
                )
            if len(vector) != len(vectors[0]):
                raise ValueError(
                    f"fingerprints[{i}] has {len(vector)} bits, but the first has {len(vectors[0])}"
                )
        n_bits = len(vectors[0]) if vectors else 0
        data = np.frombuffer(b"".join(map(DataStructs.BitVectToBinaryText, vectors)), np.uint8)
        return cls.from_packed(data.reshape(len(vectors), -(-n_bits // 8)), n_bits, "little")

    @property
    def counts(self) -> Array:
        """The number of ones in each row."""
        return np.asarray(np.bitwise_count(self.words).sum(axis=1, dtype=np.int64))

    def unpack(self) -> Array:
        """The rows as a bool array."""
        return np.unpackbits(self.words.view(np.uint8), axis=1, count=self.shape[1]).view(bool)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.unpack(), dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Bits:
        if isinstance(rows, tuple) or (words := self.words[rows]).ndim > 2:
            raise IndexError("Bits are indexed by rows alone; unpack() them to select columns")
        return self._of(words if words.ndim == 2 else words[None], self.shape[1])

    def __reduce__(self) -> tuple[Any, ...]:
        return Bits.from_packed, (self.words.view(np.uint8), self.shape[1])

    def __repr__(self) -> str:
        return f"<Bits: {self.shape[0]} rows of {self.shape[1]} bits>"


def _checked_length(n_bits: int | None, given: int) -> int:
    if n_bits is not None and not 0 <= operator.index(n_bits) <= given:
        raise ValueError(f"n_bits is {n_bits}, but must be between 0 and the {given} bits given")
    return given if n_bits is None else int(n_bits)
