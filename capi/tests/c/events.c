/* Queues, events, callbacks and threads. */
#include <pthread.h>
#include <semaphore.h>

#include "rig.h"

static void events_order_and_time_work(void) {
    OWN(queue, unordered);
    OWN(buffer, y);
    OWN(event, uploaded);
    OWN(event, start);
    OWN(event, end);
    y = one_to_four();
    OK(anyroc_queue_event(queue, &uploaded));
    OK(anyroc_queue_create_unordered(device, &unordered));
    OK(anyroc_queue_wait_for(unordered, uploaded));
    OK(anyroc_queue_timestamp(unordered, &start));
    OK(launch_saxpy(unordered, 1, y, y));
    OK(anyroc_queue_flush(unordered));
    OK(anyroc_queue_timestamp(unordered, &end));
    OK(anyroc_queue_wait_for(queue, end));
    HOLDS(y, 2, 4, 6, 8);

    bool is_done = false;
    OK(anyroc_event_wait_timeout(end, UINT64_MAX, &is_done));
    CHECK(is_done);
    is_done = false;
    OK(anyroc_event_wait(start));
    OK(anyroc_event_is_done(start, &is_done));
    CHECK(is_done);
    uint64_t forwards = 0, backwards = 1;
    OK(anyroc_event_elapsed(start, end, &forwards));
    OK(anyroc_event_elapsed(end, start, &backwards));
    CHECK(forwards > 0 && backwards == 0);
    FAILS(INVALID_ARGUMENT, "timestamp", anyroc_event_elapsed(uploaded, end, &forwards));
}

typedef struct {
    anyroc_event *event;
    anyroc_status status;
    sem_t called;
} Notice;

static void note(void *user_data, anyroc_status status) {
    Notice *notice = user_data;
    notice->status = status;
    OK(anyroc_event_release(notice->event));
    sem_post(&notice->called);
}

static void a_callback_may_release_its_event(void) {
    static Notice notice = {.status = ANYROC_ERROR_INTERNAL};
    CHECK(sem_init(&notice.called, 0, 0) == 0);
    OK(anyroc_queue_event(queue, &notice.event));
    OK(anyroc_event_on_done(notice.event, note, &notice));
    CHECK(sem_wait(&notice.called) == 0 && notice.status == ANYROC_OK);
}

enum { THREADS = 4, LAUNCHES = 8 };

static void *add_up(void *buffers) {
    anyroc_buffer **x_and_y = buffers;
    anyroc_queue *own_queue;
    anyroc_error *error;
    OK(anyroc_last_error(&error));
    CHECK(error == NULL);
    FAILS(INVALID_ARGUMENT, "`queue`", anyroc_queue_finish(NULL));
    OK(anyroc_queue_create(device, &own_queue));
    for (int i = 0; i < LAUNCHES; i++) OK(launch_saxpy(i % 2 ? queue : own_queue, 1, x_and_y[0], x_and_y[1]));
    OK(anyroc_queue_release(own_queue));
    return NULL;
}

static void threads_share_handles_but_not_errors(void) {
    OWN(buffer, x);
    OWN(buffer, y);
    x = one_to_four();
    y = one_to_four();
    anyroc_buffer *x_and_y[] = {x, y};
    pthread_t threads[THREADS];
    FAILS(INVALID_ARGUMENT, "`event`", anyroc_event_wait(NULL));
    for (int i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, add_up, (void *)x_and_y) == 0);
    for (int i = 0; i < THREADS; i++) CHECK(pthread_join(threads[i], NULL) == 0);
    HOLDS(y, 33, 66, 99, 132);
    CHECK(strstr(anyroc_last_error_message(), "`event`"));
}

void test_events(void) {
    events_order_and_time_work();
    a_callback_may_release_its_event();
    threads_share_handles_but_not_errors();
}
