import pickle

import numpy as np
import pytest
from rdkit import DataStructs

import fastmetric as fm
from fastmetric import Bits
from tests.samples import assert_same


@pytest.mark.parametrize("n_bits", [1, 4, 7, 8, 12, 31, 32, 33, 64, 65, 167])
def test_every_constructor_gives_the_same_bits(n_bits):
    flags = np.random.default_rng(n_bits).random((9, n_bits)) < 0.5
    texts = ["".join("01"[int(bit)] for bit in row) for row in flags]
    numbers = [int(text, 2) for text in texts]
    big, little = (np.packbits(flags, axis=1, bitorder=order) for order in ("big", "little"))
    made = [
        Bits(flags),
        Bits(flags * -0.5),
        Bits(flags * np.uint16(256)),
        Bits(Bits(flags)),
        Bits.from_packed(big, n_bits),
        Bits.from_packed(little, n_bits, "little"),
        Bits.from_ints(numbers, n_bits),
        Bits.from_ints([v - 2**n_bits * (v >> n_bits - 1) for v in numbers], n_bits),
        Bits.from_hex([row.tobytes().hex().upper() for row in big], n_bits),
        Bits.from_hex([f"0x{row.tobytes().hex()}\n" for row in little], n_bits, "little"),
        Bits.from_rdkit(map(DataStructs.CreateFromBitString, texts)),
        pickle.loads(pickle.dumps(Bits(flags))),
    ]
    if n_bits <= 64:
        made.append(Bits.from_ints(np.array(numbers, np.uint64), n_bits))
    if n_bits % 4 == 0:
        made.append(Bits.from_hex([f"{v:0{n_bits // 4}x}" for v in numbers]))
    for bits in made:
        assert bits.shape == flags.shape
        assert_same(bits.unpack(), flags)
        assert_same(bits.counts, flags.sum(axis=1))


def test_signed_arrays_are_in_twos_complement():
    assert Bits.from_ints(np.int8([-1, -128, 1]), 12).counts.tolist() == [12, 5, 1]
    assert Bits.from_ints(np.int64([-1]), 70).counts.tolist() == [70]


def test_indexing_gives_two_dimensions():
    bits = Bits(np.eye(4))
    for rows, shape in (1, 1), (-1, 1), (slice(None, None, 2), 2), ([3, 3, 0], 3), ([], 0):
        assert bits[rows].shape == (shape, 4)
    assert_same(fm.cdist(bits[::-2], bits, "jaccard"), 1 - np.eye(4)[::-2])
    with pytest.raises(IndexError, match="rows alone"):
        bits[0, 1]


def test_spare_bits_are_ignored(backend):
    bits = Bits.from_packed(np.uint8([[0b10110111], [0b11100000]]), n_bits=5)
    assert fm.pdist(bits, "hamming_count") == 2


def test_a_uint8_array_is_numbers():
    assert fm.pdist(np.uint8([[255], [0]]), "hamming_count") == 1


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Bits([[np.nan]]), ValueError, "NaN"),
        (lambda: Bits([1, 0]), ValueError, "2-dimensional"),
        (lambda: fm.cdist([[np.nan]], metric="dice"), ValueError, "XA holds NaN"),
        (lambda: fm.cdist(Bits([[1]]), Bits([[1, 0]])), ValueError, "number of bits"),
        (lambda: Bits.from_packed([[1]]), TypeError, "uint8"),
        (lambda: Bits.from_packed(np.uint8([[1]]), 9), ValueError, "n_bits"),
        (lambda: Bits.from_packed(np.uint8([[1]]), bitorder="x"), ValueError, "bitorder"),
        (lambda: Bits.from_ints([1.0]), TypeError, "floats"),
        (lambda: Bits.from_ints(np.ones(2)), TypeError, "floats"),
        (lambda: Bits.from_ints([2**64]), ValueError, "more than 64 bits"),
        (lambda: Bits.from_ints(np.int64([-9]), 4), ValueError, "more than 4 bits"),
        (lambda: Bits.from_hex(["ab", "abc"]), ValueError, r"strings\[1\] has 3 digits"),
        (lambda: Bits.from_hex(["a b"]), ValueError, "not hexadecimal"),
        (lambda: Bits.from_hex(["ag"]), ValueError, "not hexadecimal"),
        (lambda: Bits.from_hex("abcd"), TypeError, "list"),
        (lambda: Bits.from_hex(["ab", None]), TypeError, r"strings\[1\]"),
        (lambda: Bits.from_rdkit([None]), TypeError, "ExplicitBitVect"),
    ],
)
def test_refuses(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_hashes_from_a_generator():
    assert fm.pdist(Bits.from_ints((v for v in (1, 7)), 8), "hamming_count") == 2
