import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from scipy.special import expit

from fastmargin.losses import Boosting, design_loss
from fastmargin.plotting import plot_links, plot_losses


def test_each_width_is_drawn_beside_the_zero_one_loss():
    ax = Figure().subplots()
    assert plot_losses("boosting", margin_widths=[0.1, 2], ax=ax) is ax
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels == ["boosting, width 0.1", "boosting, width 2", "0/1 loss"]
    v, values = ax.lines[1].get_data()
    assert_array_equal(values, Boosting(2).value(v))


def test_a_name_stays_text():
    loss = design_loss(inverse_link=expit, name=r"$\broken{$")
    ax = plot_links(loss, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    v, values = ax.lines[0].get_data()
    assert_array_equal(values, loss.inverse_link(v))


def test_the_hinge_has_no_link_to_plot():
    with pytest.raises(ValueError, match="no probabilities"):
        plot_links("hinge")
