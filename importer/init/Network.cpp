#include "importer/init/Network.h"

#include "runtime/support/Error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gnnc::importer {
namespace {

using Terms = std::vector<std::string>;
using TableSet = std::set<const data::Table *>;

/// One way for messages to reach a node set.
struct Route {
  const data::Table *Edges, *From, *To;
  /// The edge set, as the model spells it.
  std::string Expression;
};

/// Removes the `$` that marks each name of the model's own, and lengthens those
/// that would hide a set.
std::string settleNames(std::string_view Text, const data::Dataset &Data) {
  std::string Result;
  for (size_t Mark = 0; (Mark = Text.find('$')) != std::string_view::npos;) {
    const size_t End = Text.find_first_of(" \n,.)[", Mark);
    std::string Name(Text.substr(Mark + 1, End - Mark - 1));
    while (std::ranges::count(Data.Tables, Name, &data::Table::Name) > 0)
      Name += '_';
    Result.append(Text.substr(0, Mark)).append(Name);
    Text.remove_prefix(End);
  }
  return Result.append(Text);
}

/// `Value` has the field's columns.
std::string withoutGiveaways(const Use &Field, const std::string &Value) {
  if (Field.Giveaways.empty())
    return Value;
  std::set<int64_t> Ends = Field.Giveaways;
  Ends.insert(Field.Values.Field->Width);
  Terms Kept;
  int64_t From = 0;
  for (const int64_t To : Ends) {
    if (From < To)
      Kept.push_back(fmt::format("slice({}, {}, {})", Value, From, To));
    From = To + 1;
  }
  return Kept.size() == 1 ? Kept.front()
                          : fmt::format("concat({})", fmt::join(Kept, ", "));
}

class NetworkPrinter {
public:
  NetworkPrinter(const data::Dataset &Data, const Recipe &Chosen)
      : Data(Data), Chosen(Chosen) {
    for (const data::Table &Edges : Data.Tables) {
      if (Edges.Kind != plan::TableKind::Edges || Edges.Rows == 0 ||
          Chosen.Giveaways.contains(&Edges))
        continue;
      const data::Table *From = at(Edges.SourceTable),
                        *To = at(Edges.DestinationTable);
      Routes.push_back(
          {&Edges, From, To,
           From == To ? "undirected(" + Edges.Name + ")" : Edges.Name});
      if (From != To)
        Routes.push_back({&Edges, To, From, "reverse(" + Edges.Name + ")"});
    }
    if (Chosen.Goal == Task::Links && Routes.empty())
      throw Error(
          "the data has no edges and no field that could be a label, so "
          "there is nothing to learn");
    Target = targetOf(Data, Chosen);
  }

  std::string print() {
    if (Chosen.Relation)
      return printKnowledgeGraph();
    // Each round needs the sets next to those of the round after it.
    const TableSet Last = readSets(), Middle = widen(Last),
                   First = widen(Middle);
    const bool Looped =
        First.size() == 1 && !routesInto(*First.begin()).empty();
    Text = "const $hidden = 64\n";
    Text += Looped ? fmt::format("const $rounds = {}\n",
                                 inGraphs(*First.begin()) ? 3 : 2)
                   : "";
    Text += "\nmodel {\n";
    printInputs(First, Middle);
    line("");
    if (Looped) {
      line("# Each round reaches one edge further.");
      line("for $i in 0..$rounds {");
      printRound(Last, "  ");
      line("}");
      line("");
    } else if (First.size() > 1) {
      line("# Two rounds of messages, along each edge set and against it.");
      printRound(Middle, "");
      printRound(Last, "");
      line("");
    }
    if (Chosen.Goal == Task::Links)
      printLinkLoss();
    else
      printPrediction(printReadout(Last));
    return Text + "}\n";
  }

private:
  const data::Table *at(int Position) const {
    return &Data.Tables[static_cast<size_t>(Position)];
  }
  const Use &label() const { return Chosen.Uses[Chosen.Label]; }
  static bool inGraphs(const data::Table *Nodes) {
    return Nodes->GraphTable >= 0;
  }
  static std::string state(const data::Table *Set) { return "$h_" + Set->Name; }

  void line(const std::string &Line) {
    Text += Line.empty() ? "\n" : "  " + Line + "\n";
  }

  void bind(const std::string &Name, const Terms &Sum,
            const std::string &Indent = "") {
    line(fmt::format("{}{} = {}", Indent, Name,
                     fmt::join(Sum, " +\n      " + Indent)));
  }

  /// The sets whose last state the loss reads.
  TableSet readSets() const {
    if (Target->Kind == plan::TableKind::Edges)
      return {at(Target->SourceTable), at(Target->DestinationTable)};
    TableSet Members;
    for (const data::Table &Nodes : Data.Tables)
      if (inGraphs(&Nodes) && at(Nodes.GraphTable) == Target)
        Members.insert(&Nodes);
    return Members.empty() ? TableSet{Target} : Members;
  }

  std::vector<Route> routesInto(const data::Table *Nodes) const {
    std::vector<Route> Found = Routes;
    std::erase_if(Found, [&](const Route &Way) { return Way.To != Nodes; });
    return Found;
  }

  TableSet widen(const TableSet &Sets) const {
    TableSet Wider = Sets;
    for (const Route &Way : Routes)
      if (Sets.contains(Way.To))
        Wider.insert(Way.From);
    return Wider;
  }

  /// A term of width `hidden` for each input field of `Set`.
  Terms inputsOf(const data::Table *Set) const {
    Terms Result, Numbers;
    for (const Use &Field : Chosen.Uses) {
      const std::string Path = Field.Values.path();
      if (Field.Values.Table != Set)
        continue;
      if (Field.Kind == Use::Role::Category)
        Result.push_back(fmt::format("Embedding({}, $hidden)", Path));
      else if (Field.Kind == Use::Role::Raw)
        Result.push_back(
            fmt::format("Linear({}, $hidden)", withoutGiveaways(Field, Path)));
      else if (Field.Kind == Use::Role::Standardized)
        Numbers.push_back(withoutGiveaways(Field, "standardize(" + Path + ")"));
    }
    if (Numbers.size() == 1)
      Result.push_back(fmt::format("Linear({}, $hidden)", Numbers.front()));
    else if (!Numbers.empty())
      Result.push_back(fmt::format("Linear(concat(\n        {}), $hidden)",
                                   fmt::join(Numbers, ",\n        ")));
    return Result;
  }

  /// A node of a new graph has no learned row, so it starts from its degree.
  std::string featurelessInput(const data::Table *Nodes) const {
    const std::vector<Route> Ways = routesInto(Nodes);
    if (!inGraphs(Nodes))
      return fmt::format(
          "0.1 * NodeEmbedding({}, $hidden)   # no features: one "
          "learned row for each",
          Nodes->Name);
    return fmt::format("Linear(log(1 + degree({})), $hidden)   # no features",
                       Ways.empty() ? "reverse(members(" + Nodes->Name + "))"
                                    : Ways.front().Expression);
  }

  void printInputs(const TableSet &Sets, const TableSet &Receivers) {
    line("# Each row's fields become one vector.");
    for (const data::Table *Nodes : Sets) {
      const Terms Inputs = inputsOf(Nodes);
      bind(state(Nodes),
           Inputs.empty() ? Terms{featurelessInput(Nodes)} : Inputs);
    }
    for (const Route &Way : Routes)
      if (const Terms Inputs = inputsOf(Way.Edges);
          Receivers.contains(Way.To) && !Inputs.empty() &&
          EncodedEdges.insert(Way.Edges).second)
        bind(state(Way.Edges), Inputs);
  }

  std::string convolution(const Route &Way) const {
    const std::string Root =
        Way.From == Way.To ? "" : ", root = " + state(Way.To);
    if (EncodedEdges.contains(Way.Edges))
      return fmt::format("GINE({}, {}, {}, $hidden{})", Way.Expression,
                         state(Way.From), state(Way.Edges), Root);
    return fmt::format("{}({}, {}, $hidden{})",
                       inGraphs(Way.To) ? "GIN" : "SAGE", Way.Expression,
                       state(Way.From), Root);
  }

  void printRound(const TableSet &Sets, const std::string &Indent) {
    Terms Updates;
    for (const data::Table *Nodes : Sets) {
      Terms Messages;
      for (const Route &Way : routesInto(Nodes))
        Messages.push_back(convolution(Way));
      if (Messages.empty())
        continue;
      bind("$m_" + Nodes->Name, Messages, Indent);
      Updates.push_back(fmt::format(
          "{0}{1} = {2}", Indent, state(Nodes),
          inGraphs(Nodes)
              ? fmt::format("{} + relu($m_{})", state(Nodes), Nodes->Name)
              : fmt::format("dropout(relu($m_{}), 0.3)", Nodes->Name)));
    }
    for (const std::string &Update : Updates)
      line(Update);
  }

  /// Returns a value for each row of the label's table.
  std::string printReadout(const TableSet &Read) {
    if (Read.contains(Target))
      return state(Target);
    if (Target->Kind == plan::TableKind::Edges) {
      line("# An edge is judged by its two ends.");
      line(fmt::format("over {} {{", Target->Name));
      line(fmt::format(
          "  message $ends = concat({}[src], {}[dst]{})",
          state(at(Target->SourceTable)), state(at(Target->DestinationTable)),
          EncodedEdges.contains(Target) ? ", " + state(Target) : ""));
      line("}");
      return "relu(Linear($ends, $hidden))";
    }
    line("# A graph is judged by the mean of its nodes.");
    Terms Pooled = inputsOf(Target);
    for (const data::Table *Nodes : Read)
      Pooled.push_back(
          fmt::format("MeanPool(members({}), {})", Nodes->Name, state(Nodes)));
    bind("$pooled", Pooled);
    return "relu(Linear($pooled, $hidden))";
  }

  void printPrediction(const std::string &Hidden) {
    const Summary &Values = label().Values;
    const std::string Label = Values.path();
    if (Chosen.Goal == Task::Classes) {
      line(fmt::format("output $logits = Linear({}, {})", Hidden,
                       label().Declared.Categories));
      line("output $predicted = argmax($logits)");
      line(fmt::format("loss cross_entropy($logits, {})", Label));
      line(fmt::format("metric accuracy($logits, {})", Label));
    } else if (Chosen.Goal == Task::Flags) {
      line(fmt::format("output $logits = Linear({}, {})", Hidden,
                       Values.Field->Width));
      line(fmt::format("loss binary_cross_entropy($logits, {})", Label));
      line(fmt::format("metric roc_auc($logits, {})", Label));
    } else {
      line("# The label's mean and deviation let the layers work with numbers "
           "near 1.");
      line(fmt::format("$label_mean, $label_deviation = {:.6g}, {:.4g}",
                       Values.Mean,
                       Values.Deviation > 0 ? Values.Deviation : 1));
      line(fmt::format(
          "output $predicted = $label_mean + $label_deviation * Linear({}, {})",
          Hidden, Values.Field->Width));
      line(fmt::format("loss (($predicted - {}) / $label_deviation) ^ 2",
                       Label));
      line(fmt::format("metric rmse($predicted, {})", Label));
      line(fmt::format("metric mae($predicted, {})", Label));
    }
  }

  void printLinkLoss() {
    const data::Table *From = at(Target->SourceTable),
                      *To = at(Target->DestinationTable);
    for (const data::Table *Nodes : TableSet{From, To})
      line(fmt::format("output ${}_embedding = Linear({}, $hidden)",
                       Nodes->Name, state(Nodes)));
    printScore(fmt::format("DotProduct($p, ${}_embedding, ${}_embedding)",
                           From->Name, To->Name),
               "");
  }

  std::string printKnowledgeGraph() {
    const data::Table *Nodes = at(Target->SourceTable);
    const std::string Relation = Chosen.Uses[*Chosen.Relation].Values.path();
    Text = "const $hidden = 64\n\nmodel {\n";
    Terms Inputs = inputsOf(Nodes);
    Inputs.push_back(
        fmt::format("0.1 * NodeEmbedding({}, $hidden)", Nodes->Name));
    bind("$h", Inputs);
    line("# Each fact sends a message both ways, with weights for its "
         "relation.");
    bind("output $embedding",
         {fmt::format("RGCN({}, $h, {}, $hidden, blocks = 4)", Target->Name,
                      Relation),
          fmt::format("RGCN(reverse({}), $h, {}, $hidden, blocks = 4)",
                      Target->Name, Relation)});
    printScore(fmt::format("DistMult($p, $embedding, {})", Relation),
               ", by = " + Relation);
    return Text + "}\n";
  }

  void printScore(const std::string &Score, const std::string &By) {
    line("");
    line("# A step tells its edges, which it hides from the messages, from "
         "corrupted copies.");
    line(fmt::format("$p = pairs({}, negatives = {})", Target->Name,
                     Chosen.Time.empty() ? 10 : 1));
    line("output $score = " + Score);
    line("loss binary_cross_entropy($score, $p.label)");
    // Ranking against every node takes time in proportion to their number.
    constexpr int64_t MostCandidates = 50'000;
    const std::string Candidates =
        std::max(at(Target->SourceTable)->Rows,
                 at(Target->DestinationTable)->Rows) > MostCandidates
            ? ", candidates = 100"
            : "";
    line(fmt::format("metric mrr($score{}{})", By, Candidates));
    line(fmt::format("metric hits($score, 10{}{})", By, Candidates));
  }

  const data::Dataset &Data;
  const Recipe &Chosen;
  /// The table that the loss is on.
  const data::Table *Target = nullptr;
  std::vector<Route> Routes;
  TableSet EncodedEdges;
  std::string Text;
};

} // namespace

std::string printNetwork(const data::Dataset &Data, const Recipe &Chosen) {
  return settleNames(NetworkPrinter(Data, Chosen).print(), Data);
}

} // namespace gnnc::importer
