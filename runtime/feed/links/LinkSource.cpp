#include "runtime/feed/links/LinkSource.h"

namespace gnnc {
namespace {

class LinkSource final : public BatchSource {
public:
  LinkSource(const plan::Plan &Plan, const data::Dataset &Data,
             const LinkData &Links, std::shared_ptr<LinkBatches> Given)
      : BatchSource(Given), Plan(Plan), Links(Links), Batches(std::move(Given)),
        Edges(std::make_shared<EdgeSets>(Plan, Data)) {
    std::vector<int> Hidden =
        changesGraph() ? Links.hiddenTables() : std::vector<int>();
    for (SetId Set : Plan.Sets.ids()) {
      int Table = rootTable(Plan, Set);
      if (std::ranges::count(Hidden, Table) == 0 || divides(Set) ||
          isMadeOf(Plan, Set, plan::SetKind::Sampled))
        continue;
      RowList &Groups = EndGroups[Set] = Edges->stored(Set).Order;
      Edges->toTableRows(Set, Groups);
      gatherRows(Links.endGroups(Table), Groups, Groups);
    }
  }

  std::unique_ptr<Structure> newStructure(Indexer &Ops) const override {
    return std::make_unique<Batch>(*this, Ops);
  }
  bool varies(SetId Set) const override {
    return divides(Set) || EndGroups.contains(combinedSetOf(Plan, Set));
  }
  bool divides(SetId Set) const override {
    return isMadeOf(Plan, Set, plan::SetKind::Links);
  }
  bool changesGraph() const override { return Batches->mostHidden() > 0; }

private:
  class Batch final : public Structure {
  public:
    Batch(const LinkSource &Source, Indexer &Ops)
        : Structure(Source.Edges, &Ops), Source(Source) {}

    void start(const BatchColumns &Next) override {
      selectLinks(Source.Batches->list(Ops, Next));
      if (!Source.changesGraph())
        return;
      RowColumn Groups =
          Ops.table(Source.Links.endGroups(Source.Links.table()));
      Marks = Ops.invert(Ops.take(Groups.Data, Next.Hidden), Groups.Size);
    }
    Count rows(SetId Set) override {
      return Source.EndGroups.contains(Set) ? positions(Set).Size
                                            : Structure::rows(Set);
    }

  private:
    RowColumn findPositions(SetId Set) override {
      RowColumn All = Structure::findPositions(Set);
      if (!Source.EndGroups.contains(Set))
        return All;
      Column<int64_t> Shown = Ops.make<int64_t>(All.Size);
      Ops.forEach(All.Size,
                  FlagUnmarked{Ops.table(Source.EndGroups.at(Set)).Data,
                               Marks.Data, Shown.Data});
      return Ops.take(All.Data, Ops.select(Shown));
    }
    const int64_t *knownOffsets(const plan::Map &Map) override {
      return Source.EndGroups.contains(Map.From) ? nullptr
                                                 : Structure::knownOffsets(Map);
    }

    const LinkSource &Source;
    /// For each end group: -1 unless it is hidden.
    RowColumn Marks;
  };

  const plan::Plan &Plan;
  const LinkData &Links;
  std::shared_ptr<LinkBatches> Batches;
  std::shared_ptr<EdgeSets> Edges;
  /// Of each row of the sets in which edges are hidden.
  std::map<SetId, RowList> EndGroups;
};

} // namespace

std::unique_ptr<BatchSource>
linksOnWholeGraph(const plan::Plan &Plan, const data::Dataset &Data,
                  const LinkData &Links, std::shared_ptr<LinkBatches> Batches) {
  return std::make_unique<LinkSource>(Plan, Data, Links, std::move(Batches));
}

} // namespace gnnc
