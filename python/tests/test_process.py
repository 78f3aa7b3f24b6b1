"""Exit, garbage collection and child processes, each in a process of its own."""

import signal

from support import OPEN, output_of, python


def test_exit_waits_briefly_and_shows_the_last_text() -> None:
    program = """
        def main():
            device = anyroc.open()
            kernel = device.compile('KERNEL void say(int n) { printf("last %d\\\\n", n); }').kernel("say")
            with device.queue() as queue:
                queue.launch(kernel, ONE, 6)
            queue.launch(kernel, ONE, 7)
        main()
    """
    assert output_of(program) == "last 6\nlast 7\n"


def test_exit_with_an_endless_kernel_and_daemon_threads_keeps_its_status() -> None:
    program = """
        def churn(own):
            while True:
                own.download(own.upload(np.ones(1000)))
        own = device.queue()
        own.download(own.upload([1]))
        spin_forever(queue, program)
        for work in (queue.finish, device.finish, lambda: churn(own)):
            threading.Thread(target=work, daemon=True).start()
        queue.event().on_done(print)
        print("leaving")
        sys.exit(3)
    """
    finished = python(OPEN, program)
    assert (finished.returncode, finished.stdout, finished.stderr) == (3, "leaving\n", "")


def test_ctrl_c_ends_a_program_that_waits_for_an_endless_kernel() -> None:
    program = """
        with device, queue:
            spin_forever(queue, program)
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            queue.finish()
    """
    finished = python(OPEN, program)
    assert finished.returncode == -signal.SIGINT and finished.stderr.endswith("KeyboardInterrupt\n")


def test_handles_go_in_any_order_while_work_runs() -> None:
    program = """
        import gc, random
        def scene():
            device = anyroc.open()
            queue, program, batch = device.queue(), device.compile(KERNELS), device.graph()
            x, pinned = queue.upload(np.ones(64, np.float32)), device.pinned(64, np.float32)
            batch.launch(program.kernel("saxpy"), anyroc.Grid.exact(64), 1, x, x, 64)
            queue.replay(batch)
            handles = [device, queue, program, program.kernel("saxpy"), batch, x, x[1:]]
            return pinned, queue.read_async(pinned, x), handles
        for seed in range(4):
            pinned, event, handles = scene()
            random.Random(seed).shuffle(handles)
            while handles:
                cycle = [handles.pop()]
                cycle.append(cycle)
                del cycle
                gc.collect(1)
            event.wait()
            del event
            print(pinned[63])
        left_for_the_exit = scene()
    """
    assert output_of(program) == "2.0\n" * 4


def test_children() -> None:
    program = """
        import multiprocessing, warnings, children
        warnings.simplefilter("ignore")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply(children.double, [1]))
        device = anyroc.open()
        children.inherited.append(queue := device.queue())
        x = queue.upload([5])
        queue.event().on_done(lambda error: None)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            try:
                pool.apply(children.use_inherited)
            except anyroc.UnsupportedError as error:
                print("spawn" in str(error))
            print(pool.apply(children.double, [2, "emu", "0"]))
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(children.double, [3]))
        sys.stdout.flush()
        if os.fork() == 0:
            sys.exit(0)
        print(os.wait()[1], queue.download(x))
    """
    assert output_of(program) == "2\nTrue\n4\n6\n0 [5]\n"
