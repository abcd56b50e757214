"""SUSTech1K's camera silhouettes and poses, from the owner's pickles or raw tree."""

from gaitjax.data.layout import Layout, ending_in
from gaitjax.data_builders.listed import ListedBuilder


class Sustech1k(ListedBuilder):
    """SUSTech1K: 1,050 subjects, with bags, umbrellas, uniforms, occlusion and night."""

    LAYOUT = Layout(
        "0000/00-nm/000/06-000-Camera-Sils_aligned.pkl",
        ending_in(
            r"(?P<subject>\d{4})/(?P<type>\d\d(?:-[^/]+)?)/(?P<view>\d{3}(?:-\w+)?)(?:/Sils_aligned|/Pose)?"
        ),
        alignment="resize",
        silhouette_pickle="^(?!.*sync).*Camera-Sils_aligned",
        pose_pickle="^(?!.*sync).*Camera-Pose",
        skip="^(PCDs.*|RGB_raw|Sils_raw|Ratios.*)$",
        benchmark=True,
    )
    PARTITION_FILE = ("SUSTech1K", 16851, "8eab18537a85e1da5ff4ca94bbbf3ab6b9489ed91aac828abc5813141504a375")
