#include "runtime/links/LinkSources.h"

#include "runtime/graph/SetInfo.h"

namespace gnnc {
namespace {

/// The table that a set's rows, or the rows that it pairs up, come from.
int tableBehind(const plan::Plan &Plan, int Set) {
  if (Set != plan::None && Plan.Sets[Set].Kind == plan::SetKind::Pairs)
    Set = Plan.Maps[Plan.Sets[Set].First].From;
  return Set == plan::None ? plan::None : rootTable(Plan, Set);
}

class WholeGraphLinks final : public BatchSource {
public:
  WholeGraphLinks(const plan::Plan &Plan, const data::Dataset &Data,
                  const LinkData &Links, std::unique_ptr<LinkBatches> Batches)
      : Plan(Plan), Data(Data), Links(Links), Batches(std::move(Batches)),
        Hidden(Links.hiddenTables()) {}

  int64_t arrange(uint64_t Epoch) override { return Batches->arrange(Epoch); }
  std::unique_ptr<BatchBuilder> newBuilder() override {
    return std::make_unique<Builder>(*this);
  }
  bool varies(int Set) const override {
    return divides(Set) ||
           (changesGraph() &&
            std::ranges::count(Hidden, tableBehind(Plan, Set)) > 0);
  }
  bool divides(int Set) const override {
    return isMadeOf(Plan, Set, plan::SetKind::Links);
  }
  bool changesGraph() const override { return Batches->hides(); }
  bool shuffles() const override { return Batches->shuffles(); }

  RowBounds bounds(Structure &Whole, std::span<const int> Sets) const override {
    RowBounds Most{std::vector<int64_t>(Plan.Sets.size())};
    for (int Set : Sets)
      Most.Rows[Set] = divides(Set) ? Batches->mostLinks() : Whole.rows(Set);
    return Most;
  }

private:
  class Builder final : public BatchBuilder {
  public:
    explicit Builder(const WholeGraphLinks &Source)
        : Source(Source), Graph(Source.Plan, Source.Data) {}

    Structure &build(int64_t Batch) override {
      Source.Batches->fill(Batch, Scored);
      Graph.selection().selectLinks(&Scored);
      if (Source.changesGraph())
        hide(Source.Batches->hidden(Batch));
      return Graph;
    }

  private:
    void hide(RowSpan Edges) {
      const LinkData &Links = Source.Links;
      RowSpan OfTraining = Links.twins(Links.table());
      IsHidden.assign(OfTraining.size(), 0);
      for (int32_t Edge : Edges)
        IsHidden[OfTraining[Edge]] = 1;
      for (int Table : Source.Hidden)
        Graph.selection().selectEdges(
            Table, [&, Twins = Links.twins(Table)](int32_t Edge) {
              return Twins[Edge] < 0 || IsHidden[Twins[Edge]] == 0;
            });
    }

    const WholeGraphLinks &Source;
    Structure Graph;
    LinkRows Scored;
    std::vector<uint8_t> IsHidden;
  };

  const plan::Plan &Plan;
  const data::Dataset &Data;
  const LinkData &Links;
  std::unique_ptr<LinkBatches> Batches;
  std::vector<int> Hidden;
};

class GraphLinks final : public BatchSource {
public:
  GraphLinks(const plan::Plan &Plan, const data::Dataset &Data,
             const LinkData &Links, const PackedGraphs &Packed,
             BatchPlan Batches, uint64_t Seed)
      : Plan(Plan), Data(Data), Links(Links), Packed(Packed),
        Batches(std::move(Batches)), Seed(Seed) {}

  int64_t arrange(uint64_t Epoch) override {
    Batches.arrange(Epoch);
    Draws = Random(Seed).of(Epoch).of(~0ULL);
    return Batches.size();
  }
  std::unique_ptr<BatchBuilder> newBuilder() override {
    return std::make_unique<Builder>(*this);
  }
  bool varies(int Set) const override {
    int Table = tableBehind(Plan, Set);
    return Table != plan::None && Packed.holds(Table);
  }
  bool changesGraph() const override { return true; }
  bool shuffles() const override { return Batches.shuffles(); }
  RowBounds bounds(Structure &, std::span<const int>) const override {
    return {std::vector<int64_t>(Plan.Sets.size(), INT32_MAX), /*Tight=*/false};
  }

private:
  class Builder final : public BatchBuilder {
  public:
    explicit Builder(const GraphLinks &Source)
        : Source(Source), Graph(Source.Plan, Source.Data) {}

    Structure &build(int64_t Batch) override {
      const LinkData &Links = Source.Links;
      Graph.selectGraphs(Source.Packed, Source.Batches[Batch]);
      Links.list(Links.training(), Graph.selection().ids(Links.table()),
                 Links.options().Negatives, Source.Draws, Scored);
      renumber(Scored.Sources, Links.endTable(true));
      renumber(Scored.Destinations, Links.endTable(false));
      Graph.selection().selectLinks(&Scored);
      return Graph;
    }

  private:
    void renumber(RowList &Nodes, int Table) {
      RowSpan Held = Graph.selection().ids(Table);
      Places.resize(
          std::max<size_t>(Places.size(), Source.Data.Tables[Table].Rows));
      for (int32_t Place = 0; Place < std::ssize(Held); ++Place)
        Places[Held[Place]] = Place;
      gatherRows(Places, Nodes, Nodes);
    }

    const GraphLinks &Source;
    Structure Graph;
    LinkRows Scored;
    RowList Places;
  };

  const plan::Plan &Plan;
  const data::Dataset &Data;
  const LinkData &Links;
  const PackedGraphs &Packed;
  BatchPlan Batches;
  uint64_t Seed;
  Random Draws{0};
};

} // namespace

std::unique_ptr<BatchSource>
linksOnWholeGraph(const plan::Plan &Plan, const data::Dataset &Data,
                  const LinkData &Links, std::unique_ptr<LinkBatches> Batches) {
  return std::make_unique<WholeGraphLinks>(Plan, Data, Links,
                                           std::move(Batches));
}

std::unique_ptr<BatchSource> linksInGraphs(const plan::Plan &Plan,
                                           const data::Dataset &Data,
                                           const LinkData &Links,
                                           const PackedGraphs &Packed,
                                           BatchPlan Batches, uint64_t Seed) {
  return std::make_unique<GraphLinks>(Plan, Data, Links, Packed,
                                      std::move(Batches), Seed);
}

} // namespace gnnc
