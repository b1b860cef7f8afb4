// A first model that predicts links.

#include "importer/init/Network.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

constexpr const char *SpreadLayer =
    R"(# The symmetrically normalised sum, written so that it can be sampled.
layer Spread(g: edges, h: float[I]) {
  scaled = h * rsqrt(maximum(degree(reverse(g)), 1))
  over g { reduce s = sqrt(degree(g)) * mean(scaled[src]) }
}

layer Direction(h: float[I]) {
  return h * rsqrt(dot(h, h) + 1e-6)
}
)";

class LinkWriter {
public:
  explicit LinkWriter(ModelText &Out)
      : Out(Out), Chosen(Out.Chosen), Edges(*Chosen.Target),
        From(&Chosen.at(Edges.SourceTable)),
        To(&Chosen.at(Edges.DestinationTable)), Routes(findRoutes(Chosen)),
        IsTimed(Chosen.Bound != nullptr) {
    Out.Read = {&Edges, From, To};
  }

  void run() {
    if (Chosen.Relation != nullptr)
      writeKnowledgeGraph();
    else
      writeSimilarity();
    // A step hides its links, so it takes a small share of them.
    constexpr int64_t Steps = 12, Most = 1 << 16;
    if (IsTimed)
      Out.Settings = {"time = " + Chosen.Bound->path(), "batch_size = 256",
                      "fanout = [10, 5]", "epochs = 10"};
    else
      Out.Settings = {
          fmt::format("batch_size = {}",
                      std::clamp<int64_t>(Edges.Rows / Steps, 1, Most)),
          "epochs = 30", "eval_every = 5"};
    if (Chosen.Relation != nullptr)
      Out.Settings.emplace_back(IsTimed ? "lr = 0.005" : "lr = 0.01");
    else
      Out.Settings.insert(
          Out.Settings.end(),
          {"# The learned rows move slowly, or they would learn the training "
           "edges by heart.",
           IsTimed ? "lr = 0.003" : "lr = 0.001",
           fmt::format("lr[\"knob_*\"] = {}", IsTimed ? 0.01 : 0.05)});
  }

private:
  /// The edges by which the scored ones reach `Nodes`.
  std::string into(const data::Table *Nodes) const {
    if (From == To)
      return "undirected(" + Edges.Name + ")";
    return Nodes == To ? Edges.Name : "reverse(" + Edges.Name + ")";
  }

  Terms ownInputs(const data::Table *Nodes) {
    Terms Inputs = Out.inputsOf(Nodes);
    Inputs.push_back(
        fmt::format("0.1 * NodeEmbedding({}, $hidden)", Nodes->Name));
    return Inputs;
  }

  /// With what other edge sets tell about the nodes.
  void writeStarts() {
    std::map<const data::Table *, Terms> Starts{{From, {}}, {To, {}}};
    for (const Route &Way : Routes)
      if (Way.Edges != &Edges && Starts.contains(Way.To)) {
        Out.Read.insert({Way.Edges, Way.From});
        Starts[Way.To].push_back(
            fmt::format("MeanPool({}, $x_{})", Way.Expression, Way.From->Name));
      }
    Out.line(
        "# Each node starts from its fields and a learned row. A new node has "
        "no such row,");
    Out.line("# and is placed by its fields and its neighbours.");
    for (const data::Table *Nodes : Out.Read)
      if (Nodes->Kind != plan::TableKind::Edges)
        Out.bind("$x_" + Nodes->Name, ownInputs(Nodes));
    for (auto &[Nodes, Sum] : Starts) {
      Sum.insert(Sum.begin(), "$x_" + Nodes->Name);
      Out.bind("$h_" + Nodes->Name, Sum);
    }
  }

  void writeSimilarity() {
    // Wide rows tell many neighbourhoods apart, where memory allows.
    constexpr int64_t FewNodes = 100'000;
    const int Rounds = IsTimed ? 2 : 3;
    Out.define(fmt::format(
        "const $hidden = {}\n",
        IsTimed || std::max(From->Rows, To->Rows) > FewNodes ? 64 : 256));
    Out.define(SpreadLayer);
    writeStarts();
    Out.line("");
    Out.line("# Nodes that share neighbours come to point the same way.");
    Out.line(fmt::format("param $knob_mix: [{}, 1] = ones", Rounds + 1));
    const TableSet Ends{From, To};
    for (const data::Table *Nodes : Ends)
      Out.line(fmt::format("$sum_{0} = $knob_mix[0] * $h_{0}", Nodes->Name));
    Out.line(fmt::format("for $i in 0..{} {{", Rounds));
    Out.line(
        From == To
            ? fmt::format("  $h_{0} = Spread({1}, $h_{0})", To->Name, into(To))
            : fmt::format("  $h_{0}, $h_{1} = Spread({2}, $h_{1}), "
                          "Spread({3}, $h_{0})",
                          From->Name, To->Name, into(From), into(To)));
    for (const data::Table *Nodes : Ends)
      Out.line(fmt::format("  $sum_{0} = $sum_{0} + $knob_mix[$i + 1] * $h_{0}",
                           Nodes->Name));
    Out.line("}");
    for (const data::Table *Nodes : Ends)
      Out.line(fmt::format("output ${0}_embedding = Direction($sum_{0})",
                           Nodes->Name));
    Out.line("");
    Out.line("# Nodes that have many edges tend to get more.");
    for (const data::Table *Nodes : Ends) {
      Out.line(fmt::format("param $knob_{}_degree: [1] = 0.5", Nodes->Name));
      Out.line(
          fmt::format("${0}_pull = $knob_{0}_degree * log(1 + degree({1}))",
                      Nodes->Name, into(Nodes)));
    }
    Out.line("param $knob_scale: [1] = 5");
    Out.line("param $knob_bias: [1] = -4");
    writeScore(
        fmt::format(
            "$knob_scale * DotProduct($p, ${}_embedding, ${}_embedding) + "
            "$pull + $knob_bias",
            From->Name, To->Name),
        "");
  }

  void writeKnowledgeGraph() {
    const std::string Relation = Chosen.Relation->path();
    Out.define("const $hidden = 64\n");
    Out.bind("$h", ownInputs(From));
    Out.line("# Each fact sends a message both ways, with weights for its "
             "relation.");
    Out.bind("output $embedding",
             {fmt::format("RGCN({}, $h, {}, $hidden, blocks = 4)", Edges.Name,
                          Relation),
              fmt::format("RGCN(reverse({}), $h, {}, $hidden, blocks = 4)",
                          Edges.Name, Relation)});
    writeScore(fmt::format("DistMult($p, $embedding, {})", Relation),
               ", by = " + Relation);
  }

  void writeScore(const std::string &Score, const std::string &By) {
    Out.line("");
    Out.line("# A step tells its edges, which it hides from the messages, from "
             "corrupted copies.");
    Out.line(fmt::format("$p = pairs({}, negatives = {}{})", Edges.Name,
                         IsTimed ? 1 : 10,
                         From == To ? "" : ", corrupt = \"dst\""));
    if (By.empty())
      Out.line(fmt::format("over $p {{ message $pull = ${}_pull[src] + "
                           "${}_pull[dst] }}",
                           From->Name, To->Name));
    Out.line("output $score = " + Score);
    Out.line("loss binary_cross_entropy($score, $p.label)");
    // Ranking against every node takes time in proportion to their number.
    constexpr int64_t MostCandidates = 50'000;
    const std::string Candidates =
        std::max(From->Rows, To->Rows) > MostCandidates ? ", candidates = 100"
                                                        : "";
    Out.line(fmt::format("metric mrr($score{}{})", By, Candidates));
    Out.line(fmt::format("metric hits($score, 10{}{})", By, Candidates));
  }

  ModelText &Out;
  const Recipe &Chosen;
  const data::Table &Edges;
  const data::Table *From, *To;
  std::vector<Route> Routes;
  bool IsTimed;
};

} // namespace

void writeLinkModel(ModelText &Out) { LinkWriter(Out).run(); }

} // namespace gnnc::importer
