#include "runtime/sample/SampleSources.h"

#include "runtime/graph/SetInfo.h"
#include "runtime/sample/Sample.h"

namespace gnnc {
namespace {

class SampleSource final : public BatchSource {
public:
  /// Takes rows or links.
  SampleSource(std::shared_ptr<const SamplePlan> Wanted,
               std::optional<RowBatches> Rows,
               std::unique_ptr<LinkBatches> Links)
      : Wanted(std::move(Wanted)), Plan(this->Wanted->Graph->plan()),
        Rows(std::move(Rows)), Links(std::move(Links)) {}

  int64_t arrange(uint64_t Epoch) override {
    return Links ? Links->arrange(Epoch) : Rows->arrange(Epoch);
  }
  std::unique_ptr<BatchBuilder> newBuilder() override {
    return std::make_unique<Builder>(*this);
  }
  bool varies(int Set) const override {
    return isMadeOf(Plan, Set, plan::SetKind::Sampled);
  }
  bool changesGraph() const override { return true; }
  bool shuffles() const override {
    return Links ? Links->shuffles() : Rows->shuffles();
  }
  RowBounds bounds(Structure &, std::span<const int>) const override {
    return Wanted->bounds(Links ? Links->mostLinks() : Rows->largestShare());
  }

  int64_t longestGroup(int Map) const override {
    const plan::Map &Described = Plan.Maps[Map];
    if (Described.Kind == plan::MapKind::Prefix)
      return 1;
    for (const SamplePlan::Block &Block : Wanted->Blocks)
      if (Described.Kind == plan::MapKind::Destination &&
          Described.From == Block.Set)
        return Block.mostOf(*Wanted->Indexes[Block.Set]);
    return BatchSource::longestGroup(Map);
  }

private:
  class Builder final : public BatchBuilder {
  public:
    explicit Builder(const SampleSource &Source)
        : Source(Source), Drawn(Source.Wanted) {}

    Structure &build(int64_t Batch) override {
      Random Draws =
          (Source.Links ? Source.Links->random() : Source.Rows->random())
              .of(Batch);
      if (Source.Links) {
        Source.Links->fill(Batch, Scored);
        Drawn.draw(Scored, Source.Links->hidden(Batch), Draws);
      } else {
        Drawn.draw(Source.Rows->share(Batch), Draws);
      }
      return Drawn;
    }

  private:
    const SampleSource &Source;
    Sample Drawn;
    LinkRows Scored;
  };

  std::shared_ptr<const SamplePlan> Wanted;
  const plan::Plan &Plan;
  std::optional<RowBatches> Rows;
  std::unique_ptr<LinkBatches> Links;
};

} // namespace

std::unique_ptr<BatchSource>
samplesAround(std::shared_ptr<const SamplePlan> Wanted, RowBatches Seeds) {
  return std::make_unique<SampleSource>(std::move(Wanted), std::move(Seeds),
                                        nullptr);
}

std::unique_ptr<BatchSource>
samplesAround(std::shared_ptr<const SamplePlan> Wanted,
              std::unique_ptr<LinkBatches> Seeds) {
  return std::make_unique<SampleSource>(std::move(Wanted), std::nullopt,
                                        std::move(Seeds));
}

} // namespace gnnc
