#include "frontend/check/Idioms.h"

#include "llvm/ADT/StringExtras.h"

namespace gnnc::frontend {
namespace {

struct Idiom {
  /// With spaces between them.
  llvm::StringLiteral Names, Advice;
};

constexpr Idiom Idioms[] = {
    {"torch F nn np pyg dgl self",
     "functions have no prefix: write `relu(h)` or `Linear(h, 8)`"},
    {"matmul mm bmm mv", "write `a @ b`, or `einsum` for other axes"},
    {"cat hstack vstack stack",
     "write `concat(a, b)`; for a new axis, `reshape` the result"},
    {"view unsqueeze squeeze unflatten",
     "write `reshape(v, [4, -1])`; a shape leaves out the set's rows"},
    {"permute swapaxes movedim",
     "write `transpose(v)`, or `einsum(\"ijk->kij\", v)`"},
    {"split chunk narrow",
     "write `slice(v, from, to)`, or `v[i]` after a `reshape`"},
    {"expand expand_as repeat broadcast_to", "shapes broadcast by themselves"},
    {"zeros ones zeros_like ones_like full full_like",
     "write the number, or `0 * v` for one on the rows of `v`"},
    {"pow square", "write `v ^ 2`"},
    {"clip clamp_min clamp_max hardtanh relu6",
     "write `clamp(v, min = 0, max = 1)`"},
    {"normalize", "write `v / maximum(norm(v), 1e-12)`"},
    {"cosine_similarity",
     "write `dot(a, b) / maximum(norm(a) * norm(b), 1e-8)`"},
    {"cdist pdist pairwise_distance",
     "write `norm(pos[src] - pos[dst])` in `over complete(nodes)`"},
    {"outer", "write `einsum(\"i,j->ij\", a, b)`"},
    {"amax amin", "write `max(v, axis = k)` or `min(v, axis = k)`"},
    {"var std", "write `mean((v - mean(v, axis = -1)) ^ 2, axis = -1)`, or "
                "`Aggregate(g, m, \"std\")` over edges"},
    {"masked_fill", "write `where(mask, value, v)`"},
    {"detach no_grad", "write `stop_gradient(v)`"},
    {"grad autograd backward jacobian",
     "write `gradient(y, x)`; the trainer differentiates the loss by itself"},
    {"swish", "write `silu(v)`"},
    {"logsigmoid", "write `log(sigmoid(v))`, which does not overflow"},
    {"log1p", "write `log(1 + v)`"},
    {"PReLU", "write `leaky_relu(v, slope)`, where `slope` may be a `param`"},
    {"randn randn_like", "write `normal(nodes, [16])` or `normal(v)`"},
    {"rand rand_like", "write `uniform(nodes, [16])` or `uniform(v)`"},
    {"bernoulli", "write `coin(nodes, p)`"},
    {"randperm", "write `shuffle(v)`"},
    {"gumbel_softmax",
     "write `softmax((v - log(-log(uniform(v)))) / tau, axis = -1)`"},
    {"dropout_edge dropout_adj DropEdge",
     "write `keep(g, coin(g, 1 - p * training))`"},
    {"mse_loss", "write `loss (prediction - target) ^ 2`"},
    {"l1_loss", "write `loss abs(prediction - target)`"},
    {"smooth_l1_loss huber_loss", "with `d = abs(prediction - target)`, write "
                                  "`where(d < 1, 0.5 * d ^ 2, d - 0.5)`"},
    {"nll_loss CrossEntropyLoss",
     "write `cross_entropy(logits, c)`, which takes the logits themselves"},
    {"binary_cross_entropy_with_logits BCEWithLogitsLoss BCELoss",
     "write `binary_cross_entropy(logits, target)`, which takes logits"},
    {"kl_div",
     "write `sum(p * (log(p) - log_softmax(logits, axis = -1)), axis = -1)`"},
    {"scatter scatter_add scatter_sum scatter_mean scatter_max scatter_min "
     "index_add segment_reduce propagate update_all spmm",
     "write `over g { reduce s = sum(h[src]) }`, or `mean`, `max` or `min`"},
    {"index_select gather x_j x_i edge_index",
     "in `over g`, write `h[src]` and `h[dst]`"},
    {"edge_softmax scatter_softmax", "write `softmax(m)` in `over g`"},
    {"global_add_pool sum_nodes SumPooling",
     "write `SumPool(members(nodes), h)`"},
    {"global_mean_pool mean_nodes AvgPooling",
     "write `MeanPool(members(nodes), h)`"},
    {"global_max_pool max_nodes MaxPooling",
     "write `MaxPool(members(nodes), h)`"},
    {"GlobalAttention AttentionalAggregation",
     "write `AttentionPool(members(nodes), h)`"},
    {"add_self_loops add_remaining_self_loops add_self_loop",
     "write `self_loops(g)`"},
    {"remove_self_loops remove_self_loop", "write `without_loops(g)`"},
    {"to_undirected to_bidirected", "write `undirected(g)`"},
    {"in_degrees out_degrees", "write `degree(g)` or `degree(reverse(g))`"},
    {"radius_graph neighbor_list",
     "write `radius(pos, r)`, with `cell = c` if it is periodic"},
    {"knn_graph", "write `knn(v, k)`"},
    {"DynamicEdgeConv", "write `EdgeConv(knn(h, k), h, width)`"},
    {"triplets line_graph", "write `over turns(g)`"},
    {"to_dense_batch MultiheadAttention scaled_dot_product_attention",
     "write `sum(softmax(dot(q[dst], k[src])) * v[src])` in `over "
     "complete(nodes)`"},
    {"topk argsort sort", "`rank(m)` in `over g` numbers each node's edges, "
                          "and `keep(g, rank(m) < k)` has the best"},
    {"subgraph edge_subgraph", "write `keep(g, c)`"},
    {"TopKPooling SAGPooling", "write `TopKPool(g, h, ratio)`"},
    {"GRUCell", "write `GRU(x, h)`"},
    {"LSTMCell", "write `h, c = LSTM(x, h, c)`"},
    {"GatedGraphConv",
     "write `GRU(SumPool(g, Linear(h, width)), h, name = \"gru\")` in a loop"},
    {"BatchNorm1d", "write `BatchNorm(h)`"},
    {"layer_norm", "write `LayerNorm(h)`"},
    {"Sequential", "write `MLP(h, [64, 32])`, or one call after another"},
    {"Parameter", "write `param W: [I, O] = glorot`"},
    {"negative_sampling", "write `pairs(g, negatives = 10)`"},
    {"AddRandomWalkPE AddLaplacianEigenvectorPE",
     "`gnnc import` adds these encodings as fields"},
};

std::string plain(llvm::StringRef Name) {
  std::string Letters = Name.lower();
  llvm::erase(Letters, '_');
  return Letters;
}

} // namespace

std::string_view idiomFor(std::string_view Name) {
  // One letter is as likely to be a name of the user's own.
  const bool IsExact = Name.size() == 1;
  for (const auto &[Names, Advice] : Idioms)
    for (const llvm::StringRef Known : llvm::split(Names, ' '))
      if (IsExact ? Known == llvm::StringRef(Name)
                  : plain(Known) == plain(Name))
        return Advice;
  return {};
}

} // namespace gnnc::frontend
