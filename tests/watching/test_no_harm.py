"""With the probe looking at nearly every step, training gives the same bits as without it."""

import copy
import gc
import io
import random
import socket
import warnings
import weakref

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint_sequential

import acttui
from acttui.probe import tracer
from acttui.probe.link import Link
from acttui.probe.probe import Probe
from tests.watching import models
from tests.watching.direct import watched
from tests.watching.models import images, mlp, points, texts, train

pytestmark = pytest.mark.usefixtures("unhurried")


def unharmed(program):
    """`program` gives its model. Gives the run that watched it."""
    outcomes = []
    for watcher in (acttui.check(), io.StringIO()):
        torch.manual_seed(0)
        random.seed(0)
        torch.compiler.reset()
        with watcher:
            model = program()
        outcomes.append((watcher, model.state_dict(), torch.get_rng_state(), random.random()))
    (run, *seen), (_, *alone) = outcomes
    torch.testing.assert_close(seen, alone, rtol=0, atol=0, equal_nan=True)
    assert not run._run.record.fault, run
    return run


def trained(model, data, steps=15, **options):
    train(model, data, steps, **options)
    return model


@pytest.mark.parametrize(
    "program",
    [
        lambda: trained(models.resnet(), images()),
        lambda: trained(models.resnet().to(memory_format=torch.channels_last), images()),
        lambda: trained(models.Transformer(), texts()),
        lambda: trained(mlp().bfloat16(), (points()[0].bfloat16(), points()[1])),
        lambda: trained(mlp().double(), (points()[0].double(), points()[1])),
        lambda: trained(nn.Sequential(nn.LazyLinear(8), nn.ReLU(), nn.LazyLinear(4)), points()),
        lambda: trained(
            mlp(nn.RReLU, between=[nn.LayerNorm]).append(nn.Tanh()).append(nn.Linear(4, 4)),
            points(),
        ),
        lambda: models.gan(15),
        lambda: models.by_hand(15),
    ],
)
def test_models_of_many_kinds(program):
    assert unharmed(program).result.layers


def test_saving_and_copying_in_the_middle_of_a_step():
    def loss(output, target):
        torch.save(model[0], saved := io.BytesIO())
        sizes.append(len(saved.getvalue()))
        return F.cross_entropy(output, target) + 0 * copy.deepcopy(model[0])(points(4)[0]).sum()

    def program():
        model[:] = [mlp()]
        return trained(model[0], points(), loss=loss)

    model, sizes = [], []
    unharmed(program)
    assert len(set(sizes)) == 1  # nothing was stored on it


def test_evaluation_keeps_the_transformers_fast_path():
    def program():
        model, teacher = models.Transformer(), nn.TransformerEncoderLayer(16, 2, batch_first=True)
        teacher.eval().requires_grad_(False)
        model.register_buffer("seen", torch.zeros(2, 8, 16))

        def loss(output, target):
            model.seen += teacher(torch.randn(2, 8, 16))
            with torch.no_grad():
                model.seen += model.blocks[0].eval()(torch.randn(2, 8, 16))
            model.train()
            return F.cross_entropy(output, target)

        return trained(model, texts(), loss=loss)

    unharmed(program)


@pytest.mark.skipif(torch.__version__ < "2.6", reason="l1_loss takes no weights")
def test_a_weighted_l1_loss_keeps_its_weights():
    def loss(output, target):
        return F.l1_loss(output, target, weight=torch.linspace(0, 1, 32)[:, None])

    unharmed(lambda: trained(mlp(outputs=1), models.curve(), loss=loss))


def test_warnings_come_from_the_same_lines_as_often():
    def loss(output, target):
        return F.mse_loss(output, target[:, 0])

    def program():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default")
            model = trained(mlp(outputs=1), models.curve(), loss=loss)
        seen.append([(it.filename, it.lineno) for it in caught if "target size" in str(it.message)])
        return model

    seen = []
    unharmed(program)
    assert seen[0] == seen[1]
    assert [file for file, _ in seen[0]] == [__file__]


@pytest.mark.parametrize("norm", [nn.utils.spectral_norm, nn.utils.parametrizations.spectral_norm])
def test_spectral_norm(norm):
    def program():
        model = models.cnn()
        for layer in (0, 3, 6):
            norm(model[layer])
        return trained(model, images())

    result = unharmed(program).result
    assert (result.status, [it.units for it in result.layers]) == ("healthy", [8, 12, 24])


def test_the_programs_own_modes_nest_round_ours():
    class Forward(nn.Sequential):
        def forward(self, x):
            with torch.device("cpu"):
                return super().forward(x)

    def program():
        model = mlp()
        with torch.device("cpu"):
            model(points(4)[0])
        torch.set_default_device("cpu")
        trained(Forward(*model), points())
        model(points(4)[0])
        torch.set_default_device(None)
        return model

    assert len(unharmed(program).result.layers) == 2
    assert torch._C._len_torch_function_stack() == 0


@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize("from_outside", [False, True])
def test_checkpointing_counts_each_row_once(reentrant, from_outside):
    class Saving(nn.Sequential):
        def forward(self, x):
            return checkpoint_sequential(list(self), 2, x, use_reentrant=reentrant)

    def program():
        model, (x, y) = Saving(*mlp()), points(32)
        run = model.forward if from_outside else model
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(10):
            optimizer.zero_grad()
            F.cross_entropy(run(x.requires_grad_()), y).backward()
            optimizer.step()
        return model

    result = unharmed(program).result
    assert (result.status, result.step) == ("healthy", 10)
    assert [layer.rows_seen for layer in result.layers] == [10 * 32] * 2


@pytest.mark.parametrize("fused", [False, True])
def test_mixed_precision_shows_the_unscaled_loss_and_gradient(fused):
    def program():
        model, (x, y) = mlp(), points(64)
        optimizer = torch.optim.Adam(model.parameters(), fused=fused)
        scaler = torch.amp.GradScaler("cpu", init_scale=2.0**22)  # the first steps overflow
        for _ in range(30):
            optimizer.zero_grad()
            with torch.autocast("cpu", torch.float16):
                loss = F.cross_entropy(model(x), y)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            last[:] = loss.item(), model[0].weight.grad.norm().item()
        return model

    last = []
    result = unharmed(program).result
    assert (result.status, result.step, result.loss) == ("healthy", 30, last[0])
    assert result.layers[0].grad_norm == pytest.approx(last[1], rel=0.3)


@pytest.mark.parametrize("parts", [1, 4])
def test_each_steps_losses_are_summed_whether_or_not_it_is_looked_at(parts):
    with watched(every=7) as run:
        losses = train(mlp(), points(), 30, parts=parts)
    assert list(run.history.losses.series()[2]) == pytest.approx(losses)


def test_a_subclass_that_calls_super_step_makes_one_step():
    class Mine(torch.optim.SGD):
        def step(self):
            return super().step()

    torch.optim.SGD(mlp().parameters())  # which wraps SGD's own step
    with acttui.check() as run:
        train(mlp(), points(), 10, optimizer=Mine)
    assert run.result.step == 10


def test_a_closure_gives_the_loss_before_the_update():
    def program():
        model, (x, y) = mlp(nn.Tanh), points(64)
        optimizer = torch.optim.LBFGS(model.parameters(), 0.1, max_iter=8)

        def closure():
            optimizer.zero_grad()
            (loss := F.cross_entropy(model(x), y)).backward()
            return loss

        last[:] = [optimizer.step(closure).item() for _ in range(8)]
        return model

    last = []
    result = unharmed(program).result
    assert (result.status, result.step, result.loss) == ("healthy", 8, last[-1])


def test_second_derivatives_and_vmap():
    def program():
        model = mlp(nn.Tanh, outputs=1)
        optimizer = torch.optim.Adam(model.parameters())
        for _ in range(10):
            x = torch.randn(16, 16, requires_grad=True)
            (slope,) = torch.autograd.grad(model(x).sum(), x, create_graph=True)
            optimizer.zero_grad()
            (slope.square().mean() + torch.vmap(model)(x).square().mean()).backward()
            optimizer.step()
        return model

    assert unharmed(program).result.status == "healthy"


@pytest.mark.parametrize(
    "record",
    [lambda model, _: torch.fx.symbolic_trace(model), lambda *it: torch.export.export(*it).graph],
    ids=["fx", "export"],
)
def test_a_model_that_is_recorded_while_it_trains(record):
    graphs = []

    def program():
        model = trained(nn.Sequential(mlp()), points(), 3)
        graphs.append(str(record(model, (points()[0],))))
        return trained(model, points())

    assert unharmed(program).result.status == "healthy"
    assert graphs[0] == graphs[1]


def with_dropout():
    return mlp(between=[nn.BatchNorm1d, lambda _: nn.Dropout(0.2)])


def compiled_in_place(model, **options):
    model.compile(**options)
    return model


class Forwarding(nn.Module):
    def __init__(self, effect=lambda module: 1):
        super().__init__()
        self.net, self.effect, self.calls, self.log = with_dropout(), effect, 0, []
        self.total = torch.zeros(())

    def forward(self, x):
        return self.net(x) * self.effect(self)


def compiled_forward(model, **options):
    model.forward = torch.compile(model.forward, **options)
    return model


@pytest.mark.parametrize("compile_it", [torch.compile, compiled_in_place, compiled_forward])
def test_a_compiled_model_is_seen_and_is_compiled_once(compile_it, long):
    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("inductor" if long else "aot_eager")(graph, inputs)

    graphs = []
    run = unharmed(
        lambda: trained(compile_it(Forwarding(), backend=backend, fullgraph=True), points())
    )
    assert [layer.name for layer in run.result.layers] == ["net.3", "net.7"], run
    assert (len(graphs), run.result.status) == (2, "healthy")


CALLS = [0]


def counting(module):
    module.calls += 1
    return 1 + (module.calls > 3)


def counting_in_a_global(module):
    CALLS[0] = 1 - CALLS[0]
    return 1 + CALLS[0]


def logging(module):
    module.log.append(1)
    return 1 + (len(module.log) == 2)


def breaking(module):
    torch._dynamo.graph_break()
    return 1


@pytest.mark.parametrize(
    "effect", [counting, counting_in_a_global, logging, breaking, lambda _: random.random()]
)
def test_compiled_code_with_side_effects_is_not_run_again(effect):
    def program():
        CALLS[0] = 0
        return trained(torch.compile(Forwarding(effect), backend="eager"), points(), 6)

    result = unharmed(program).result
    assert (result.status, result.layers) == ("healthy", [])
    assert any("side effects" in note for note in result.notes)


def test_a_write_to_a_tensor_in_compiled_code_is_not_repeated():
    def program():
        model = Forwarding(lambda module: module.total.add_(1))
        return trained(torch.compile(model, backend="eager"), points(), 6)

    assert len(unharmed(program).result.layers) == 2


def test_a_compiled_training_step():
    def program():
        model, (x, y) = mlp(), points(32)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)

        @torch.compile(backend="eager")
        def step():
            optimizer.zero_grad()
            F.cross_entropy(model(x), y).backward()
            optimizer.step()

        for _ in range(8):
            step()
        return model

    result = unharmed(program).result
    assert (result.status, result.step) == ("healthy", 8)


@pytest.mark.parametrize("where", ["before", "after", "leave"])
def test_a_fault_in_the_probe_disarms_it_and_is_reported(where, monkeypatch):
    def break_it(step):
        if step == 6:
            monkeypatch.setattr(tracer.Tracer, where, lambda *_: 1 / 0)

    alone = trained(mlp(), points())
    torch.manual_seed(0)
    with acttui.check() as run:
        model = trained(mlp(), points(), each_step=break_it)
        assert torch._C._len_torch_function_stack() == 0
    torch.testing.assert_close(model.state_dict(), alone.state_dict(), rtol=0, atol=0)
    assert run.result.status == "unseen"
    assert "ZeroDivisionError" in run.result.notes[0]


def test_nothing_is_left_in_torch_or_kept_alive():
    def state():
        hooks = torch.nn.modules.module._global_forward_hooks
        return torch.Tensor.backward, torch.compile, nn.Module.__init__, len(hooks)

    train(mlp(), points(), 1)
    before = state()
    with acttui.check():
        weight = weakref.ref(trained(mlp(), points())[0].weight)
        train(mlp(), points(), 3)
        gc.collect()
        assert weight() is None
    assert state() == before


def test_memory_does_not_grow():
    def tensors(step):
        if step in (100, 400):
            gc.collect()
            counts.append(sum(type(it) is torch.Tensor for it in gc.get_objects()))

    counts = []
    with watched(every=2):
        train(models.cnn(), images(), 401, batch=4, each_step=tensors)
    assert counts[1] <= counts[0]


def test_a_reader_that_has_stalled_does_not_stall_the_training(monkeypatch):
    monkeypatch.setattr("acttui.probe.reporter._MOST_BACKLOG", 100_000)
    monkeypatch.setattr("acttui.probe.link._BUFFER_BYTES", 10_000)
    ours, theirs = socket.socketpair()
    probe = Probe(lambda: Link(ours), closely=True)
    probe.install()
    with theirs:
        train(mlp(), points(), 300)
        assert 100_000 < probe.reporter.link.backlog < 200_000
    probe.remove()
    assert probe.clock.step == 300


def test_an_error_in_the_block_is_the_users_own():
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"), acttui.check() as run:
        train(mlp(), (torch.zeros(8, 3), torch.zeros(8)))
    assert run.result.status == "failed"
    assert torch._C._len_torch_function_stack() == 0
    with pytest.raises(AssertionError, match="FAILED"):
        run.assert_healthy()
