"""One frame taken apart into figures, and put together again with only one of them."""

import itertools
import math

import cv2
import numpy as np

from gaitjax.data.cleaning.background import spread
from gaitjax.data.cleaning.shapes import Shape, figure_of

MOST_PIECES, MOST_FIGURES = 96, 12  # Only the largest are looked at, so that a snowy frame stays quick.
SPECK = 0.004  # A piece below this share of a figure's area is a speck.
SMALL = 0.015  # A piece below this share is too small for a head or a foot.


class Scene:
    """Holds only the lit part of a frame, since a whole walk is seen before its walker is chosen."""

    def __init__(self, mask: np.ndarray) -> None:
        self.size: tuple[int, ...] = mask.shape
        self.left, self.top, width, height = cv2.boundingRect(mask)
        self.pixels = mask[self.top : self.top + height, self.left : self.left + width].copy()
        self._packed = False
        self.piece_count = cv2.connectedComponents(self.pixels)[0] - 1 if height else 0
        self.letters: list[Shape] = []
        self.figures: list[Shape] = []
        if self.piece_count == 1:
            box = (self.left, self.top, self.left + width, self.top + height, cv2.countNonZero(self.pixels))
            self.figures = [Shape(*box, 0, (Shape(*box, 1),))]
        elif self.piece_count:
            pieces = self._pieces()
            self.letters = _letters(pieces, self.size[0])
            self.figures = _grouped([piece for piece in pieces if piece not in self.letters])

    def pack(self) -> None:
        """Trades time for memory: a mask compresses about a hundredfold."""
        if self.piece_count:
            self.pixels, self._packed = cv2.imencode(".png", self.pixels)[1], True

    def only(self, figure: Shape) -> tuple[np.ndarray, int]:
        """The frame, uint8 [H, W], with nothing but this figure, and how many pieces that removes."""
        pixels = np.asarray(cv2.imdecode(self.pixels, cv2.IMREAD_GRAYSCALE)) if self._packed else self.pixels
        removed = 0
        if len(figure.pieces) < self.piece_count:
            labels, stats = _components(pixels)
            kept = np.zeros(len(stats), np.uint8)
            kept[[piece.label for piece in figure.pieces]] = 1
            # Specks that hug the body are its ragged edge, unless they are bright and would move the crop.
            body = kept.take(labels)
            is_soft = np.any((pixels < pixels.max()) & (body > 0))  # Resizing leaves faint dots farther out.
            near = spread(body, max(2, round((0.04 if is_soft else 0.025) * figure.height))) > 0
            hugging = np.zeros(len(stats), bool)
            hugging[labels[near]] = True
            for rows in (slice(int(figure.top) - self.top), slice(int(figure.bottom) - self.top, None)):
                hugging[labels[rows][pixels[rows] > 127]] = False
            kept[hugging & (stats[:, cv2.CC_STAT_AREA] < SMALL * figure.area)] = 1
            pixels, removed = pixels * kept.take(labels), int(np.sum(kept[1:] == 0))
        mask = np.zeros(self.size, np.uint8)
        mask[self.top : self.top + len(pixels), self.left : self.left + pixels.shape[1]] = pixels
        return mask, removed

    def pieces_of_other_people(self, walker: Shape) -> int:
        return sum(
            len(other.pieces)
            for other in self.figures
            if other.height > max(0.3 * walker.height, other.width)
            and not set(other.pieces) & set(walker.pieces)
        )

    def _pieces(self) -> list[Shape]:
        """The largest first, without drawn rectangles."""
        labels, stats = _components(self.pixels)
        pieces: list[Shape] = []
        for label in (1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:MOST_PIECES]).tolist():
            x, y, width, height, area = stats[label].tolist()
            box = labels[y : y + height, x : x + width]
            if pieces and area < 4:
                break
            if 2 * area > box.size or np.mean(np.r_[box[0], box[-1], box[:, 0], box[:, -1]] == label) < 0.8:
                x, y = x + self.left, y + self.top
                pieces.append(Shape(x, y, x + width, y + height, area, label))
        return pieces


def _components(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's piece [H, W], and each piece's box and area [pieces + 1, 5], with the background first."""
    return cv2.connectedComponentsWithStats(pixels)[1:3]


def _letters(pieces: list[Shape], frame_height: int) -> list[Shape]:
    """The pieces that stand in a line of text: four or more of one height, close together."""
    small = [piece for piece in pieces if 5 <= piece.height < frame_height / 5]
    if len(small) < 4:
        return []
    left, top, _, bottom = np.array([piece[:4] for piece in small]).T
    slack = np.maximum(1, (bottom - top) / 10)
    in_line = (abs(top - top[:, None]) <= slack) & (abs(bottom - bottom[:, None]) <= slack)
    neighbours = np.sum(in_line & (abs(left - left[:, None]) < 6 * (bottom - top)), axis=0)
    return [piece for piece, count in zip(small, neighbours, strict=True) if count >= 4]


def _grouped(pieces: list[Shape]) -> list[Shape]:
    """The closest pieces join first, so that a loose head goes to its own body and not to a larger one."""
    pieces = [piece for piece in pieces if piece.area >= SPECK / 2 * pieces[0].area]
    tallest = max((piece.height for piece in pieces), default=0)
    pairs = sorted(
        (max(*gaps, 0) + abs(first.middle - second.middle) / 2, first.label, second.label)
        for first, second in itertools.combinations(pieces, 2)
        if max(gaps := first.gaps(second)) < tallest
    )
    figures = {piece.label: figure_of([piece]) for piece in pieces}  # The figure that each piece is in.
    is_growing = True
    while is_growing:
        is_growing = False
        for _, first, second in pairs:
            if figures[first] is not figures[second]:
                part, body = sorted([figures[first], figures[second]], key=lambda figure: figure.area)
                if body.area >= SMALL * pieces[0].area and _is_part(part, body):
                    joined = figure_of(sorted(body.pieces + part.pieces, key=lambda piece: -piece.area))
                    figures |= {piece.label: joined for piece in joined.pieces}
                    is_growing = True
    return sorted(dict.fromkeys(figures.values()), key=lambda figure: -figure.area)[:MOST_FIGURES]


def _is_part(piece: Shape, figure: Shape) -> bool:
    """Whether a piece could be a head, a limb or a bag that the segmenter cut off the figure."""
    if piece.area < SPECK * figure.area:
        return False
    across, down = piece.gaps(figure)
    height = max(piece.bottom, figure.bottom) - min(piece.top, figure.top)
    reach = math.sqrt(piece.area) * (2.5 if piece.area >= SMALL * figure.area else 0.75)
    if across > min(reach, 0.15 * height) or down > min(reach, 0.2 * height):
        return False
    if piece.top < figure.top and (across > 0 or down > reach / 2):  # A head is close over its body.
        return False
    is_bar = piece.width > max(0.7 * height, 2 * piece.height) or figure.width > max(
        height, 3 * figure.height
    )
    stands_apart = piece.height > 0.3 * height and across > 0.03 * height
    stands_beside = (
        piece.height > 0.55 * figure.height
        and -down > 0.4 * piece.height
        and piece.area > 0.2 * figure.area
        and abs(piece.middle - figure.middle) > 0.2 * height
    )
    return not (is_bar or stands_apart or stands_beside)
