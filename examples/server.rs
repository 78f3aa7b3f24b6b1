//! A server on one thread that answers many requests at once. Each has a queue of its own and shares
//! the weights with the others, and the thread sleeps whenever all of them are waiting for the device.
//!
//! The executor here is a dozen lines so that the example needs no crate. Any other does as well.

mod common;

use std::future::Future;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::task::{Context, Wake, Waker};
use std::thread;

use anyroc::{Buffer, Grid, Kernel, Result};

const SOURCE: &str = include_str!("kernels/saxpy.cl");
const PREBUILT: &[u8] = include_bytes!("kernels/prebuilt/saxpy-v4.hipfb");
const LEN: usize = 4096;
const CLIENTS: usize = 4;
const REQUESTS: usize = 8;

/// Asks for `input + scale * weights`.
struct Request {
    scale: f32,
    input: Vec<f32>,
    reply: Sender<Result<Vec<f32>>>,
}

struct Model {
    saxpy: Kernel,
    /// They are read-only, so the queues that use them do not take turns.
    weights: Buffer<f32>,
}

impl Model {
    async fn answer(&self, scale: f32, input: &[f32]) -> Result<Vec<f32>> {
        let device = self.saxpy.device();
        // A busy device hands out the queues of earlier requests again.
        let queue = device.queue()?;
        let (state, mut pinned) = (queue.zeros(LEN)?, device.pinned(LEN)?);
        pinned.copy_from_slice(input);
        let upload = queue.write_async(&state, pinned)?;
        let args = (scale, &self.weights, &state, LEN as u32);
        // SAFETY: the kernel stays inside its two buffers of `LEN` elements, and only reads the first.
        unsafe { queue.launch(&self.saxpy, Grid::cover(LEN, 256), args) }?;
        let output = queue.read_async(upload.await?, &state)?.await?;
        Ok(output.to_vec())
    }
}

enum Message {
    Request(Request),
    /// The task with this index can go on.
    Wake(usize),
    Stop,
}

struct TaskWaker(usize, Sender<Message>);

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        let _ = self.1.send(Message::Wake(self.0));
    }
}

fn serve(model: &Model, sender: &Sender<Message>, messages: &Receiver<Message>) {
    let mut tasks = Vec::new();
    for message in messages {
        let index = match message {
            Message::Request(request) => {
                tasks.push(Some(Box::pin(async move {
                    let answer = model.answer(request.scale, &request.input).await;
                    let _ = request.reply.send(answer);
                })));
                tasks.len() - 1
            }
            Message::Wake(index) => index,
            Message::Stop => return,
        };
        let waker = Waker::from(Arc::new(TaskWaker(index, sender.clone())));
        tasks[index].take_if(|task| {
            task.as_mut()
                .poll(&mut Context::from_waker(&waker))
                .is_ready()
        });
    }
}

fn client(id: usize, server: &Sender<Message>, weights: &[f32]) -> Result<()> {
    for round in 0..REQUESTS {
        let (scale, input, (reply, answer)) = (round as f32, vec![id as f32; LEN], mpsc::channel());
        let request = Request {
            scale,
            input,
            reply,
        };
        server
            .send(Message::Request(request))
            .expect("the server runs");
        let expected = weights.iter().map(|weight| id as f32 + scale * weight);
        assert!(expected.eq(answer.recv().expect("the server answers")?));
    }
    Ok(())
}

fn main() -> Result<()> {
    let weights: Vec<f32> = (0..LEN).map(|i| (i % 100) as f32).collect();
    let saxpy = common::load(SOURCE, PREBUILT)?.kernel("saxpy")?;
    let model = Model {
        weights: saxpy.device().queue()?.upload(&weights)?.read_only(),
        saxpy,
    };
    let (sender, messages) = mpsc::channel();
    thread::scope(|scope| {
        let (model, sender, weights) = (&model, &sender, &weights);
        scope.spawn(move || serve(model, sender, &messages));
        let start = |id| scope.spawn(move || client(id, sender, weights));
        let clients: Vec<_> = (0..CLIENTS).map(start).collect();
        let outcomes: Vec<_> = clients.into_iter().map(|client| client.join()).collect();
        sender.send(Message::Stop).expect("the server runs");
        (outcomes.into_iter()).try_for_each(|outcome| outcome.expect("every answer is right"))
    })?;
    let (count, device) = (CLIENTS * REQUESTS, model.saxpy.device());
    println!("server: all {count} answers are right on {device}");
    Ok(())
}
