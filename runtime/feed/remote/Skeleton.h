#ifndef GNNC_RUNTIME_FEED_REMOTE_SKELETON_H
#define GNNC_RUNTIME_FEED_REMOTE_SKELETON_H

#include "runtime/feed/links/LinkData.h"

namespace gnnc {

/// What every rank knows of the whole data, so that it chooses the seeds and
/// links that a lone rank would. For a whole dataset that is all of it.
///
/// On parts it is the size of each table, and the splits, ends and bounding
/// times of the seeds' table. A link model adds all that is read on its pairs.
class Skeleton {
public:
  /// All ranks call it at once. `Links` may be null, and must outlive this, as
  /// must the others. `Time` names the time bound, or is empty.
  Skeleton(const plan::Plan &Plan, const data::Dataset &Data,
           const LinkData *Links, const std::string &Time);
  Skeleton(const Skeleton &) = delete;
  Skeleton &operator=(const Skeleton &) = delete;

  const data::Dataset &dataset() const { return Own.Part ? Gathered : Own; }
  const LinkData *links() const {
    return GatheredLinks ? &*GatheredLinks : OwnLinks;
  }

private:
  const data::Dataset &Own;
  const LinkData *OwnLinks;
  data::Dataset Gathered;
  std::optional<LinkData> GatheredLinks;
};

} // namespace gnnc

#endif
