#include "importer/init/Network.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

constexpr const char *SummaryLayer =
    R"(# What a row's neighbours are like, and how much of each kind it has. The sum is
# written as `degree` times a mean, so that a sample does not shrink it.
layer Summary(g: edges, h: float[I], e: float[E] = none) {
  over g {
    message m = h[src]
    if e != none { m = relu(m + e) }
    reduce s = concat(mean(m), max(m), log(1 + degree(g) * mean(m)))
  }
  return Linear(s, I)
}
)";

/// Takes its name, and how it reads the time on an edge.
constexpr const char *HistoryLayer =
    R"(# What a row's earlier events were like, what the latest one was and when, how
# many there were lately, and how far apart.
layer {}(g: edges, h: float[I], t: time, e: float[E] = none) {{
  over g {{
    message m = h[src]
    if e != none {{ m = relu(m + e) }}
    message days = Days({})
    reduce content = concat(mean(m), sum(softmax(-days) * m))
    reduce counts = concat(sum(exp(-days / [10, 30, 100, 300])), degree(g))
    reduce gap = (max(days) - min(days)) / maximum(degree(g) - 1, 1)
    reduce latest = Recency(min(days))
  }}
  return Linear(concat(content, latest, log(1 + concat(counts, gap))), I)
}}
)";

constexpr const char *LearnedLayer =
    R"(# A learned row for each node, on top of what its degree says. Training often
# goes without the row, so the model also serves a new node, which has none.
layer Learned(set: nodes, g: edges, O: int) {
  param own: set[O] = zeros
  return dropout(1 + 0 * degree(g), 0.2) * own + Linear(log(1 + degree(g)), O)
}
)";

bool inGraphs(const data::Table *Nodes) { return Nodes->GraphTable >= 0; }

class NetworkWriter {
public:
  explicit NetworkWriter(ModelText &Out)
      : Out(Out), Chosen(Out.Chosen), Target(Chosen.Target),
        Routes(findRoutes(Chosen)), Hops(planHops(Chosen, Routes)) {}

  std::string run() {
    constexpr int64_t ManyLabels = 100'000;
    Out.define(fmt::format(
        "const $hidden = {}\n",
        Chosen.Bound != nullptr && Chosen.TrainingRows < ManyLabels ? 32 : 64));
    TableSet Sets;
    for (const Hop &Each : Hops)
      Sets.insert(Each.Sets.begin(), Each.Sets.end());
    const data::Table *Nodes = *Sets.begin();
    if (hasFewLabels()) {
      writeSmoothing();
    } else {
      writeInputs(Sets);
      if (Sets.size() > 1 || Chosen.Bound != nullptr)
        writeHops();
      else if (Hops.front().Routes.empty())
        Out.bind(stateOf(Nodes), {"relu(" + inputOf(Nodes) + ")"});
      else
        writeRounds(Nodes);
    }
    Out.line("");
    writeSettings();
    return writeReadout();
  }

private:
  static std::string inputOf(const data::Table *Set) {
    return "$x_" + Set->Name;
  }
  static std::string stateOf(const data::Table *Set, size_t Hop = 0) {
    return fmt::format("$h{}_{}", Hop > 0 ? std::to_string(Hop) : "",
                       Set->Name);
  }

  /// A node of a new graph, or an event, could never have a learned row.
  std::string featurelessInput(const data::Table *Nodes) {
    const std::vector<Route> Ways = routesInto(Routes, Nodes);
    if (Ways.empty())
      return inGraphs(Nodes)
                 ? fmt::format("Linear(degree(reverse(members({}))), "
                               "$hidden)",
                               Nodes->Name)
                 : fmt::format("0.1 * NodeEmbedding({}, $hidden)", Nodes->Name);
    const Route &Busiest =
        *std::ranges::max_element(Ways, {}, &Route::MostEdges);
    Out.Read.insert(Busiest.Edges);
    if (inGraphs(Nodes) || Busiest.isToOne() ||
        Chosen.timeOf(*Nodes) != nullptr)
      return fmt::format("Linear(log(1 + degree({})), $hidden)",
                         Busiest.Expression);
    return learnedInput(Busiest);
  }

  std::string learnedInput(const Route &Way) {
    Out.define(LearnedLayer);
    return fmt::format("Learned({}, {}, $hidden)", Way.To->Name,
                       Way.Expression);
  }

  /// The route of the labelled edges into `Nodes`, if each node has enough of
  /// them to learn its own habits from.
  const Route *labelledRoute(const data::Table *Nodes) const {
    constexpr double FewEdges = 5;
    const auto Found = std::ranges::find_if(Routes, [&](const Route &Way) {
      return Way.Edges == Target && Way.To == Nodes && !inGraphs(Nodes) &&
             Way.TypicalEdges > FewEdges;
    });
    return Found == Routes.end() ? nullptr : &*Found;
  }

  void writeInputs(const TableSet &Sets) {
    Out.line("# Each row's fields become one vector.");
    for (const data::Table *Nodes : Sets) {
      Out.Read.insert(Nodes);
      Terms Inputs = Out.inputsOf(Nodes);
      if (const Route *Way = labelledRoute(Nodes))
        Inputs.push_back(learnedInput(*Way));
      if (Inputs.empty() && (Nodes != Target || !isTaskTable(Chosen)))
        Inputs = {featurelessInput(Nodes)};
      addInput(Nodes, Inputs);
    }
    for (const Hop &Each : Hops)
      for (const Route &Way : Each.Routes)
        if (Out.Read.insert(Way.Edges); !Encoded.contains(Way.Edges))
          addInput(Way.Edges, Out.inputsOf(Way.Edges));
    Out.line("");
  }

  void addInput(const data::Table *Set, const Terms &Inputs) {
    if (Inputs.empty())
      return;
    Encoded.insert(Set);
    Out.bind(inputOf(Set), Inputs);
  }

  /// Whether the rows all have the time of the one that they lead to.
  bool inheritsTime(const Route &Way) const {
    return std::ranges::any_of(
        Chosen.Block.Tables[Chosen.positionOf(*Way.From)].Origin.Inherited,
        [&](const auto &Entry) {
          return Entry.second.Edges == Way.Edges->Name;
        });
  }

  std::string messageOf(const Route &Way, const std::string &State) {
    const bool HasFields = Encoded.contains(Way.Edges);
    if (Way.isToOne() && !HasFields)
      return fmt::format("Linear(SumPool({}, {}), $hidden)", Way.Expression,
                         State);
    const std::string Fields = HasFields ? ", " + inputOf(Way.Edges) : "";
    const Use *OfEdge = Chosen.timeOf(*Way.Edges),
              *Time = OfEdge != nullptr ? OfEdge : Chosen.timeOf(*Way.From);
    if (Time == nullptr || Way.isToOne() || inheritsTime(Way)) {
      Out.define(SummaryLayer);
      return fmt::format("Summary({}, {}{})", Way.Expression, State, Fields);
    }
    const char *Layer = OfEdge != nullptr ? "EdgeHistory" : "History";
    Out.defineAges();
    Out.define(
        fmt::format(HistoryLayer, Layer, OfEdge != nullptr ? "t" : "t[src]"));
    return fmt::format("{}({}, {}, {}{})", Layer, Way.Expression, State,
                       Time->path(), Fields);
  }

  void writeHops() {
    Out.line("# Messages move inwards. The number in a name counts the edges "
             "still to go.");
    for (size_t Count = Hops.size(); Count-- > 0;) {
      for (const data::Table *Nodes : Hops[Count].Sets) {
        Terms Sum = Encoded.contains(Nodes) ? Terms{inputOf(Nodes)} : Terms{};
        for (const Route &Way : routesInto(Hops[Count].Routes, Nodes))
          Sum.push_back(messageOf(Way, stateOf(Way.From, Count + 1)));
        std::string Open = "relu(", Close = ")";
        if (Sum.size() > 1 && Count <= 1) {
          Open += "LayerNorm(";
          Close += ")";
        }
        if (Sum.size() > 1 && !inGraphs(Nodes) && Chosen.Bound == nullptr) {
          Open.insert(0, "dropout(");
          Close += ", 0.2)";
        }
        Sum.front().insert(0, Open);
        Sum.back() += Close;
        Out.bind(stateOf(Nodes, Count), Sum);
      }
    }
  }

  /// Too few to learn what a message should be. A node with no fields counts
  /// its learned row as inputs.
  bool hasFewLabels() const {
    const int64_t Width = Out.inputWidth(Target);
    return Target->Kind == plan::TableKind::Nodes && Chosen.Bound == nullptr &&
           !inGraphs(Target) && !Hops.front().Routes.empty() &&
           std::ranges::none_of(Hops.front().Routes,
                                [&](const Route &Way) {
                                  return Way.From != Target &&
                                         Out.inputWidth(Way.From) > 0;
                                }) &&
           Chosen.TrainingRows < (Width > 0 ? Width : Target->Rows / 5);
  }

  void writeSmoothing() {
    Out.Read.insert(Target);
    const Terms Inputs = Out.inputsOf(Target);
    Out.bind(inputOf(Target),
             Inputs.empty() ? Terms{featurelessInput(Target)} : Inputs);
    Out.line("# There are few labels for so many inputs, so the edges only "
             "smooth, and learn nothing.");
    Out.bind("$own", {"dropout(relu(" + inputOf(Target) + "), 0.8)"});
    Terms Sum;
    for (const Route &Way : Hops.front().Routes) {
      Out.Read.insert({Way.Edges, Way.From});
      const auto Away = std::ranges::find_if(Routes, [&](const Route &Other) {
        return Other.Edges == Way.Edges && Other.From == Target;
      });
      Sum.push_back(
          Way.From == Target
              ? fmt::format("APPNP({}, $own)", Way.Expression)
              : fmt::format(
                    "0.1 * $own + 0.4 * MeanPool({}, MeanPool({}, $own))",
                    Way.Expression, Away->Expression));
    }
    Out.bind(stateOf(Target), Sum);
  }

  std::string convolution(const Route &Way) const {
    const std::string State = stateOf(Way.To);
    if (Encoded.contains(Way.Edges))
      return fmt::format("GINE({}, {}, {}, $hidden)", Way.Expression, State,
                         inputOf(Way.Edges));
    return fmt::format("{}({}, {}, $hidden)", inGraphs(Way.To) ? "GIN" : "SAGE",
                       Way.Expression, State);
  }

  void writeRounds(const data::Table *Nodes) {
    const std::string State = stateOf(Nodes);
    Terms Start{inputOf(Nodes)}, Messages;
    for (const Route &Way : Hops.front().Routes) {
      Messages.push_back(convolution(Way));
      if (!inGraphs(Nodes) && Out.inputWidth(Nodes) > 0)
        Start.push_back(fmt::format("Linear(log(1 + degree({})) / 3, $hidden)",
                                    Way.Expression));
    }
    Out.line("# Each round reaches one edge further.");
    Out.bind(State, Start);
    Out.line(fmt::format("for $i in 0..{} {{", inGraphs(Nodes) ? 3 : 2));
    Out.bind("$messages", Messages, "  ");
    Out.bind(State,
             {State + (inGraphs(Nodes) ? " + relu($messages)"
                                       : " + dropout(relu($messages), 0.2)")},
             "  ");
    Out.line("}");
  }

  std::string writeReadout() {
    const TableSet &Read = Hops.front().Sets;
    if (Read.contains(Target))
      return stateOf(Target);
    Out.Read.insert(Target);
    if (Target->Kind == plan::TableKind::Edges) {
      Out.line("# An edge is judged by its two ends.");
      Out.line(fmt::format("over {} {{", Target->Name));
      Out.line(fmt::format("  $from, $to = {}[src], {}[dst]",
                           stateOf(&Chosen.at(Target->SourceTable)),
                           stateOf(&Chosen.at(Target->DestinationTable))));
      Out.line(
          fmt::format("  message $ends = concat($from, $to, $from * $to{})",
                      Encoded.contains(Target) ? ", " + inputOf(Target) : ""));
      Out.line("}");
      return "relu(Linear($ends, $hidden))";
    }
    Out.line("# A graph is judged by the mean of its nodes.");
    Terms Pooled = Out.inputsOf(Target);
    for (const data::Table *Nodes : Read)
      Pooled.push_back(fmt::format("MeanPool(members({}), {})", Nodes->Name,
                                   stateOf(Nodes)));
    Out.bind("$pooled", Pooled);
    return "relu(Linear($pooled, $hidden))";
  }

  /// Only the edge sets that have long rows are sampled.
  void writeFanouts() {
    constexpr int64_t LongRow = 200, Fanout = 64;
    std::set<std::string> Sampled;
    for (const Hop &Each : Hops)
      for (const Route &Way : Each.Routes)
        if (Way.MostEdges > LongRow)
          Sampled.insert(Way.Edges->Name);
    for (const std::string &Name : Sampled)
      Out.Settings.push_back(fmt::format("fanout[\"{}\"] = {}", Name, Fanout));
    if (!Sampled.empty())
      Out.Settings.emplace_back("sample = \"latest\"");
  }

  void writeSettings() {
    constexpr int64_t FewLabels = 4000;
    const auto Set = [&](const Terms &Lines) {
      std::ranges::copy(Lines, std::back_inserter(Out.Settings));
    };
    if (Chosen.Bound != nullptr) {
      Set({"time = " + Chosen.Bound->path(), "batch_size = 128"});
      writeFanouts();
      // The fewer the labels, the sooner they are learned by heart.
      const double Decay =
          std::min(10 / static_cast<double>(Chosen.TrainingRows), 0.003);
      Set({"lr = 0.005", fmt::format("weight_decay = {:.1g}", Decay),
           "schedule = cosine()", "epochs = 20"});
    } else if (Target->Kind == plan::TableKind::Graphs) {
      Set({"lr = 0.001", "batch_size = 32", "epochs = 50"});
    } else {
      Set({"lr = 0.01", "epochs = 200"});
      if (Chosen.TrainingRows < FewLabels)
        Set({"weight_decay = 5e-4"});
    }
  }

  ModelText &Out;
  const Recipe &Chosen;
  const data::Table *Target;
  std::vector<Route> Routes;
  std::vector<Hop> Hops;
  /// The sets that have an input.
  TableSet Encoded;
};

} // namespace

std::string writeNetwork(ModelText &Out) { return NetworkWriter(Out).run(); }

} // namespace gnnc::importer
