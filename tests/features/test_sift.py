"""Keypoint SIFT and matching, against drawings, OpenCV and known warps."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from skimage import data

import bovw
from bovw.features.extractor import Features
from bovw.features.keypoints.opencv_sift import OpenCvSift

BYTES = data.camera()[60:317, 130:419]
PHOTO = BYTES / np.float32(255)
WARP = np.array([[0.7, -0.35, 110], [0.3, 0.75, -5], [2e-4, -1e-4, 1]])
WARPED = cv2.warpPerspective(PHOTO, WARP, (330, 290))


def blob(x, y, sigma, shape=(90, 110)):
    rows, columns = np.indices(shape)
    return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))


def bare(descriptors, xy=None):
    zeros = np.zeros(len(descriptors), np.float32)
    return Features(np.array(descriptors, np.float32), xy, zeros, zeros)


@pytest.mark.parametrize("sigma", [1.7, 3, 5.5, 9])
@pytest.mark.parametrize("x", [50, 47.3, 54.5])
def test_a_blob_and_its_mirror_image_are_found_at_their_centres(x, sigma):
    image = blob(x, 41.8, sigma)
    for view, centre in ((image, (x, 41.8)), (1 - image[::-1, ::-1], (109 - x, 89 - 41.8))):
        found = bovw.sift(view)
        assert len(found)
        assert np.abs(found.xy - centre).max() < 0.02 * sigma
        # D between σ and kσ peaks for a blob of their geometric mean.
        assert_allclose(found.scale * 2 ** (1 / 6), sigma, rtol=0.06)


def test_weak_blobs_and_edges_are_dropped():
    assert len(bovw.sift(0.2 * blob(50, 40, 3))) > 0
    assert len(bovw.sift(0.2 * blob(50, 40, 3), contrast=0.03)) == 0
    rows, columns = np.indices((90, 110))
    ridge = np.exp(-((columns - 50) ** 2) / 800 - (rows - 40) ** 2 / 8)
    assert len(bovw.sift(ridge)) == 0
    assert len(bovw.sift(ridge, edge_ratio=1000)) > 0


def test_keypoints_angles_and_descriptors_agree_with_opencv():
    ours, theirs = bovw.sift(PHOTO, root=False), OpenCvSift(root=False)(PHOTO)
    assert 0.9 < len(ours) / len(theirs) < 1.3

    def frames(found):
        return np.column_stack([found.xy, found.scale, 3 * np.cos(found.angle), 3 * np.sin(found.angle)])

    distances = cdist(frames(theirs), frames(ours))
    close = distances.min(axis=1) < 0.5
    assert close.mean() > 0.85
    # OpenCV counts a cell's directions anticlockwise.
    expected = theirs.descriptors.reshape(-1, 16, 8)[:, :, -np.arange(8)].reshape(-1, 128)
    cosines = (expected * ours.descriptors[distances.argmin(axis=1)]).sum(axis=1)[close]
    assert np.median(cosines) > 0.995


def test_a_quarter_turn_turns_the_keypoints_and_keeps_the_descriptors():
    before, after = bovw.sift(PHOTO), bovw.sift(np.rot90(PHOTO, -1))
    i, j = bovw.match(before, after).T
    assert len(i) > 0.98 * len(before)
    assert_allclose(after.xy[j], before.xy[i, ::-1] * (-1, 1) + (len(PHOTO) - 1, 0), atol=0.02)
    # Rounding can tip a scale that is midway between two layers onto the other one.
    assert np.quantile(np.sin(after.angle[j] - before.angle[i]), 0.01) > 0.9999
    assert np.quantile(np.abs(after.descriptors[j] - before.descriptors[i]).max(axis=1), 0.99) < 0.01


def test_rootsift_is_the_root_of_the_l1_normalised_descriptor():
    plain = bovw.sift(BYTES, root=False).descriptors
    assert_allclose(np.linalg.norm(plain, axis=1), 1, atol=1e-5)
    assert_allclose(
        bovw.sift(PHOTO).descriptors, np.sqrt(plain / plain.sum(axis=1, keepdims=True)), atol=1e-5
    )


def test_upright_keypoints_come_once_each():
    turned, upright = bovw.sift(PHOTO), bovw.sift(PHOTO, upright=True)
    assert not upright.angle.any()
    assert len(turned) > len(upright) == len(np.unique(turned.xy, axis=0))


def test_a_keypoint_has_the_same_descriptor_alone_and_among_others():
    found = bovw.sift(PHOTO)
    together = bovw.sift_at(PHOTO, found.xy, found.scale, found.angle)
    # The few that refinement moved across the boundary of an octave are sampled from the next one.
    assert (np.abs(together.descriptors - found.descriptors).max(axis=1) < 1e-5).mean() > 0.95
    for i in np.argsort(found.scale)[[0, len(found) // 2, -1]]:
        alone = bovw.sift_at(PHOTO, found.xy[i : i + 1], found.scale[i], found.angle[i])
        assert_array_equal(alone.descriptors[0], together.descriptors[i])


@pytest.mark.parametrize("angle", [0.02, 1, 3.3, 6.2])
def test_a_given_point_takes_the_direction_of_the_gradient(angle):
    y, x = np.mgrid[:60, :60] / 100
    found = bovw.sift_at(x * np.cos(angle) + y * np.sin(angle), [(30, 30)], 2)
    assert found.angle == pytest.approx([angle], abs=0.02)


@pytest.mark.parametrize("mutual", [False, True])
def test_matching_against_all_distances(mutual, monkeypatch):
    monkeypatch.setattr("bovw.features.keypoints.matching._BLOCK_DISTANCES", 1)
    first, second = bovw.sift(PHOTO), bovw.sift(WARPED)
    distances = cdist(first.descriptors, second.descriptors)
    best, runner_up = np.sort(distances)[:, :2].T
    expected = [
        [i, j]
        for i, j in enumerate(distances.argmin(axis=1))
        if best[i] < 0.8 * runner_up[i] and (not mutual or distances[:, j].argmin() == i)
    ]
    assert bovw.match(first, second, mutual=mutual).tolist() == expected


def test_matching_few_or_equal_descriptors():
    assert bovw.match(bare([[1, 0]]), bare([[1, 0.1]])).tolist() == [[0, 0]]
    assert bovw.match(bare([[1, 0]]), bare([[1, 0], [1, 0]])).shape == (0, 2)
    assert bovw.match(bare([[1, 0]]), bare(np.empty((0, 2)))).shape == (0, 2)


def test_a_warp_is_recovered():
    first, second = bovw.sift(PHOTO), bovw.sift(WARPED)
    location = bovw.locate(first, second, bovw.match(first, second))
    corners = np.array([(0, 0), (288, 0), (288, 256), (0, 256)], float)
    assert_allclose(location.project(corners), cv2.perspectiveTransform(corners[None], WARP)[0], atol=1)


def test_pairs_that_fit_no_possible_view_are_no_match():
    random = np.random.default_rng(0)
    xy = random.uniform(0, 500, (60, 2)).astype(np.float32)
    first, pairs = bare(xy, xy), np.tile(np.arange(60)[:, None], 2)
    assert bovw.locate(first, bare(xy, xy / 2), pairs)
    for wrong in (random.permutation(xy), xy[:, ::-1], xy / 1000, xy * np.float32([1, 0])):
        assert bovw.locate(first, bare(xy, wrong), pairs) is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bovw.sift(np.zeros((20, 20, 3))), "Make it grey"),
        (lambda: bovw.sift(np.full((20, 20), np.nan)), "NaN"),
        (lambda: bovw.sift(PHOTO, contrast=0), "contrast must be above 0"),
        (lambda: bovw.sift(PHOTO, contrast="high"), "contrast must be a number"),
        (lambda: bovw.sift_at(PHOTO, [(10, 280)], 2), r"\(10, 280\) is outside the 289×257 image"),
        (lambda: bovw.sift_at(PHOTO, [10, 20], 2), "one row"),
        (lambda: bovw.sift_at(PHOTO, [(10, 20)], 0), "scale must be at least"),
        (lambda: bovw.sift_at(PHOTO, [(10, 20)], 2, [1, 2]), "one for each of the 1 points"),
        (lambda: bovw.match(bare([[1, 0]]), bare([[1, 0, 0]])), "same extractor"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(bovw.InputError, match=message):
        call()
