/* Serves communities.gnn from C. Each thread scores a newcomer who knows one
 * person of the store.
 *
 *   gnnc compile examples/communities.gnn --shared -o libcommunities.so
 *   cc examples/serve.c -I. -L. -lcommunities -pthread -Wl,-rpath,'$ORIGIN'
 *   ./a.out STORE RUN ID...
 */
#include "communities.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { Features = 16, Communities = 5, MostThreads = 16 };

struct Request {
  const gnnc_communities_t *opened;
  const char *friend_id;
  float logits[Communities];
  gnnc_status status;
};

static gnnc_status score_newcomer(gnnc_communities_t *model,
                                  struct Request *request) {
  const float x[Features] = {1};
  const char *ids[] = {"newcomer", request->friend_id};
  int64_t rows[2];
  const float *logits;
  gnnc_status status;
  if ((status = gnnc_communities_share_store(model, request->opened)) ||
      (status = gnnc_communities_set_rows(model, "person", 1)) ||
      (status = gnnc_communities_set_ids(model, "person", ids, 1)) ||
      (status = gnnc_communities_set_floats(model, "person.x", x, Features)) ||
      (status = gnnc_communities_find_rows(model, "person", ids, 2, rows)) ||
      (status =
           gnnc_communities_set_edges(model, "knows", &rows[1], rows, 1)) ||
      (status = gnnc_communities_score(model, "person", rows, 1)) ||
      (status = gnnc_communities_output(model, "logits", &logits, NULL, NULL)))
    return status;
  memcpy(request->logits, logits, sizeof request->logits);
  return GNNC_OK;
}

/* A server would keep a thread's handle, and clear it for each request. */
static void *answer(void *given) {
  struct Request *request = given;
  gnnc_communities_t *model = gnnc_communities_new();
  if ((request->status = score_newcomer(model, request)))
    fprintf(stderr, "error: %s\n", gnnc_communities_message(model));
  gnnc_communities_free(model);
  return NULL;
}

int main(int argc, char **argv) {
  const int count = argc - 3;
  if (count < 1 || count > MostThreads) {
    fprintf(stderr, "usage: %s STORE WEIGHTS ID...\n", argv[0]);
    return 2;
  }
  gnnc_communities_t *opened = gnnc_communities_new();
  int failed = gnnc_communities_load_weights(opened, argv[2]) ||
               gnnc_communities_open_store(opened, argv[1]);
  if (failed)
    fprintf(stderr, "error: %s\n", gnnc_communities_message(opened));

  struct Request requests[MostThreads];
  pthread_t threads[MostThreads];
  int started = 0;
  while (!failed && started < count) {
    requests[started] = (struct Request){opened, argv[3 + started], {0}, 0};
    failed =
        pthread_create(&threads[started], NULL, answer, &requests[started]);
    started += !failed;
  }
  for (int i = 0; i < started; ++i) {
    pthread_join(threads[i], NULL);
    failed |= requests[i].status;
    for (int k = 0; k < Communities && !requests[i].status; ++k)
      printf("%.9g%c", requests[i].logits[k], k + 1 < Communities ? ' ' : '\n');
  }
  gnnc_communities_free(opened);
  return failed != 0;
}
