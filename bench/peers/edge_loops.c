// Hand-written forward loops over edges sorted by destination, on one thread.

#include <math.h>
#include <stdint.h>

#ifdef __AVX512F__
enum { Lanes = 16 };
#else
enum { Lanes = 8 };
#endif
enum { Width = 128, Heads = 4, Vectors = Width / Lanes, Ahead = 8 };

typedef float Vector __attribute__((vector_size(4 * Lanes)));

typedef struct {
  int64_t Nodes;
  const int64_t *Starts;
  /// Has `Ahead` spare entries at its end.
  const int32_t *Sources;
  const Vector *Rows;
  /// Each node's terms of the scores, one for each head.
  const float *AsSource, *AsDestination;
  /// Room for the scores of the longest row.
  float *Scores;
  Vector *Out;
} Problem;

static inline const Vector *rowOf(const Problem *P, int64_t Edge) {
  const float *Later =
      (const float *)(P->Rows + P->Sources[Edge + Ahead] * (int64_t)Vectors);
  for (int I = 0; I < Width; I += 16)
    __builtin_prefetch(Later + I);
  return P->Rows + P->Sources[Edge] * (int64_t)Vectors;
}

void sum(const Problem *P) {
  for (int64_t Node = 0; Node < P->Nodes; ++Node) {
    Vector Sums[Vectors] = {0};
    for (int64_t Edge = P->Starts[Node]; Edge < P->Starts[Node + 1]; ++Edge) {
      const Vector *Row = rowOf(P, Edge);
      for (int I = 0; I < Vectors; ++I)
        Sums[I] += Row[I];
    }
    for (int I = 0; I < Vectors; ++I)
      P->Out[Node * Vectors + I] = Sums[I];
  }
}

/// Leaves exp(score - largest) of each edge and head in `Scores`.
static void weigh(const Problem *P, int64_t Node) {
  int64_t First = P->Starts[Node], Count = P->Starts[Node + 1] - First;
  float *restrict Scores = P->Scores;
  float Most[Heads] = {-1e30F, -1e30F, -1e30F, -1e30F};
  for (int64_t I = 0; I < Count; ++I)
    for (int Head = 0; Head < Heads; ++Head) {
      float Score = P->AsSource[P->Sources[First + I] * Heads + Head] +
                    P->AsDestination[Node * Heads + Head];
      Scores[I * Heads + Head] = Score = fmaxf(Score, 0.2F * Score);
      Most[Head] = fmaxf(Most[Head], Score);
    }
  for (int64_t I = 0; I < Count; ++I)
    for (int Head = 0; Head < Heads; ++Head)
      Scores[I * Heads + Head] -= Most[Head];
  for (int64_t I = 0; I < Count * Heads; ++I)
    Scores[I] = expf(Scores[I]);
}

void attention(const Problem *P) {
  for (int64_t Node = 0; Node < P->Nodes; ++Node) {
    weigh(P, Node);
    Vector Sums[Vectors] = {0};
    float Totals[Heads] = {1e-30F, 1e-30F, 1e-30F, 1e-30F};
    const float *Weights = P->Scores;
    for (int64_t Edge = P->Starts[Node]; Edge < P->Starts[Node + 1];
         ++Edge, Weights += Heads) {
      const Vector *Row = rowOf(P, Edge);
      for (int I = 0; I < Vectors; ++I)
        Sums[I] += Row[I] * Weights[I * Heads / Vectors];
      for (int Head = 0; Head < Heads; ++Head)
        Totals[Head] += Weights[Head];
    }
    for (int I = 0; I < Vectors; ++I)
      P->Out[Node * Vectors + I] = Sums[I] * (1 / Totals[I * Heads / Vectors]);
  }
}
