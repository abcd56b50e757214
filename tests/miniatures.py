"""A few made-up sequences of each benchmark, in its owner's layout and as OpenGait's pickles."""

import itertools
import json

import numpy as np

from gaitjax.data.align import align
from gaitjax.data.inputs import side_cut
from tests.trees import alphapose, masks, openpose, pose_text, poses, write, write_frames, write_pickle

# Two training and two test subjects, their types and their views.
SHAPES = {
    "casia_b": (("001", "074", "075", "124"), ("nm-01", "nm-05", "bg-01", "cl-02"), ("000", "090")),
    "ou_mvlp": (("00001", "00003", "00002", "10307"), ("00", "01"), ("000", "195")),
    "gait3d": (("0001", "0007", "0002", "3999"), ("camid0_videoid2", "camid33_videoid1"), ("seq0", "seq1")),
    "ccpg": (("000", "099", "100", "199"), ("U0_D0", "U0_D0_BG", "U1_D1"), ("01_0", "07_1")),
    "sustech1k": (("0000", "0005", "0001", "1057"), ("00-nm", "01-ub-bg"), ("000", "270-far")),
    "ccgr_mini": (("1", "600", "601", "1000"), ("BGCRCLSU1", "NM1"), ("45_1.avi", "over.avi")),
}
BENCHMARKS = (*SHAPES, "grew")


def labels_of(dataset):
    if dataset != "grew":
        return list(itertools.product(*SHAPES[dataset]))
    train = [(f"0000{n}train", "00", f"{name}Pn5Z2{n}") for n in (1, 2) for name in ("4X", "sil")]
    gallery = [
        (f"0000{n}", kind, f"{name}Jefi{n}") for n in (1, 2) for kind, name in (("01", "79"), ("02", "pose"))
    ]
    return [*train, *gallery, ("probe", "03", "01DdvEHX"), ("probe", "03", "zz3kq0aa")]


def aligned(dataset, labels):
    return np.stack([align(mask, "area" if dataset == "ccpg" else "bicubic") for mask in masks(labels)])


def joints(dataset, labels):
    return poses(labels, joints=18 if dataset == "ou_mvlp" else 17)


def write_partition(dataset, path):
    subjects, types, views = SHAPES[dataset]
    listed = [f"{subject}-{types[0]}-{views[0]}" for subject in subjects[2:]]
    extra = {"gait3d": {"PROBE_SET": listed}, "ccgr_mini": {"GALLERY_SET": listed}}.get(dataset, {})
    return write(path, json.dumps({"TRAIN_SET": subjects[:2], "TEST_SET": subjects[2:], **extra}))


def write_owners(dataset, root):
    """Returns the flags of `gaitjax prepare`."""
    table = ["image_name," + ",".join(f"c{n}" for n in range(51))]
    for labels in labels_of(dataset):
        subject, kind, view = labels
        raw, ready, skeletons = masks(labels), aligned(dataset, labels), joints(dataset, labels)
        numbered = list(enumerate(skeletons, 1))
        if dataset == "casia_b":
            write_frames(
                root / "silh" / subject / subject / kind / view, raw, "-".join(labels) + "-{:03}.png"
            )
            table += [
                f"./{'-'.join(labels)}/{n:06}.jpg," + pose_text(frame).split(",", 2)[2]
                for n, frame in numbered
            ]
        elif dataset == "ou_mvlp":
            write_frames(root / "silh" / f"Silhouette_{view}-{kind}" / subject, raw, "{:04}.png")
            for n, frame in numbered:
                write(
                    root / "poses/alphapose" / subject / f"{view}_{kind}" / f"{n:04}_keypoint.json",
                    openpose(frame),
                )
        elif dataset == "gait3d":
            write_frames(root.joinpath("2D_Silhouettes", *labels), raw, "human_crop_f{}.png", first=9998)
            for n, frame in numbered:
                write(root.joinpath("2D_Poses", *labels, f"human_crop_f{9997 + n}.txt"), pose_text(frame))
        elif dataset == "grew":
            role = {"00": f"train/{subject[:5]}", "03": "test/probe"}.get(kind, f"test/gallery/{subject}")
            folder = root / "mask_pose" / role / view
            write_frames(folder, ready, "{:05}.png")
            write_frames(folder.parent, ready[:1], view + "_gei.png")
            write_frames(root / "flow" / role / view, 255 - ready, "{:05}.png")
            for n, frame in numbered:
                write(folder / f"{n:05}_2d_pose.txt", pose_text(frame))
                write(folder / f"{n:05}_3d_pose.txt", ",".join("1" * 44))
        elif dataset == "ccpg":
            write_frames(root.joinpath("CCPG_G_SIL", *labels), raw, "{:08}.png")
            write_frames(root.joinpath("CCPG_D_MASK_FACE_SHOE", *labels), 255 - raw, "{:08}.jpg")
            write_pickle(root.joinpath("poses", *labels, f"pose_{view}.pkl"), skeletons)
        elif dataset == "sustech1k":
            write_frames(root.joinpath(*labels, "Sils_aligned"), ready)
            write_frames(root.joinpath(*labels, "Sils_raw"), raw)
            for n, frame in numbered:
                write(root.joinpath(*labels, "Pose", f"{n:03}.json"), json.dumps(frame.tolist()))
        else:
            folder = root.joinpath("CCGR-MINI", *labels)
            write_pickle(folder / f"{view}-sil.pkl", ready)
            write_pickle(folder / f"{view}-par.pkl", ready // 30)
            write_pickle(
                folder / f"{view}-pose.pkl", np.hstack([np.ones((len(ready), 5)), skeletons.reshape(-1, 51)])
            )
    if dataset == "casia_b":
        for name in (
            "casia-b_pose_train.csv",
            "casia-b_pose_train_valid.csv",
        ):  # The release's tables overlap.
            write(root / "poses" / name, "\n".join(table))
    if dataset in ("casia_b", "ou_mvlp"):
        return [f"--manual_dir={root / 'silh'}", f"--poses={root / 'poses'}"]
    if file := {"gait3d": "Gait3D", "sustech1k": "SUSTech1K", "ccgr_mini": "CCGR-MINI"}.get(dataset):
        write_partition(dataset, root / f"{file}.json")
    return [f"--manual_dir={root}"]


def write_pickles(dataset, root, cut=False):
    """Returns the flags of `gaitjax prepare`."""
    for labels in labels_of(dataset):
        view, ready, skeletons = labels[2], aligned(dataset, labels), np.float64(joints(dataset, labels))
        ready = side_cut(ready) if cut else ready
        files = {
            "gait3d": {f"sils-{view}": ready, f"smpls-{view}": np.zeros((6, 85))},
            "ccpg": {
                f"{view}-aligned-sils": ready,
                f"{view}-ratios": np.ones(6),
                f"{view}-sils": masks(labels),
            },
            "sustech1k": {
                f"02-{view}-LiDAR-PCDs_sils": ready[:2],
                f"03-{view}-Camera-Pose": skeletons,
                f"06-{view}-Camera-Sils_aligned": ready,
                f"07-{view}-Camera-Sils_raw": masks(labels),
                f"11-sync-{view}-Camera-Pose": skeletons[:2],
                f"14-sync-{view}-Camera-Sils_aligned": ready[:2],
            },
            "ccgr_mini": {
                f"002-{view}sil-6": ready,
                f"003-{view}par-6": ready // 30,
                f"004-{view}pose-6": skeletons,
            },
        }.get(dataset, {view: ready})
        for name, array in files.items():
            write_pickle(root.joinpath("pkl", *labels, f"{name}.pkl"), array)
        write_pickle(root.joinpath("pose-pkl", *labels, f"{view}.pkl"), skeletons)
    flags = [f"--manual_dir={root / 'pkl'}"]
    if dataset not in ("sustech1k", "ccgr_mini"):
        flags.append(f"--poses={root / 'pose-pkl'}")
    if dataset in ("gait3d", "sustech1k", "ccgr_mini"):
        flags.append(f"--partition={write_partition(dataset, root / 'split.json')}")
    return flags


def write_psymo(root):
    for subject, view, walk in itertools.product(
        (1, 2, 3, 9, 10), ("00_0", "90_1"), ("0_nm", "1_nm", "0_bg", "0_cl")
    ):
        name = f"{subject:03}_{view}_{walk}"
        folder = root / "semantic_data/silhouettes" / str(subject)
        write_frames(folder / name, masks(name), "{}.png", first=7)
        write_frames(folder, masks(name)[:1], name + "_gei.png")
        write(root / "semantic_data/skeletons" / str(subject) / f"{name}.json", alphapose(poses(name)))
    return root
