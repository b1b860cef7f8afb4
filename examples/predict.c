/* Runs communities.gnn from C, on a ring of people that is made in memory.
 *
 *   gnnc compile examples/communities.gnn --shared -o libcommunities.so
 *   cc examples/predict.c -I. -L. -lcommunities -Wl,-rpath,'$ORIGIN' -o predict
 *   ./predict RUN
 */
#include "communities.h"

#include <stdio.h>

enum { People = 8, Features = 16 };

static gnnc_status print_logits(gnnc_communities_t *model,
                                const char *weights) {
  float x[People * Features];
  int64_t from[People], to[People];
  for (int i = 0; i < People * Features; ++i)
    x[i] = (float)(i % 7 - 3) / 4;
  for (int i = 0; i < People; ++i) {
    from[i] = i;
    to[i] = (i + 1) % People;
  }

  const float *logits;
  size_t rows, width;
  gnnc_status status;
  if ((status = gnnc_communities_load_weights(model, weights)) ||
      (status = gnnc_communities_set_rows(model, "person", People)) ||
      (status = gnnc_communities_set_floats(model, "person.x", x,
                                            People * Features)) ||
      (status = gnnc_communities_set_edges(model, "knows", from, to, People)) ||
      (status = gnnc_communities_predict(model)) ||
      (status =
           gnnc_communities_output(model, "logits", &logits, &rows, &width)))
    return status;

  for (size_t i = 0; i < rows * width; ++i)
    printf("%.9g%c", logits[i], (i + 1) % width ? ' ' : '\n');
  return GNNC_OK;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s WEIGHTS\n", argv[0]);
    return 2;
  }
  gnnc_communities_t *model = gnnc_communities_new();
  gnnc_status status = print_logits(model, argv[1]);
  if (status != GNNC_OK)
    fprintf(stderr, "error: %s\n", gnnc_communities_message(model));
  gnnc_communities_free(model);
  return status != GNNC_OK;
}
