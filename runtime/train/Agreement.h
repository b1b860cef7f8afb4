// What ranks settle among themselves, outside the step.

#ifndef GNNC_RUNTIME_TRAIN_AGREEMENT_H
#define GNNC_RUNTIME_TRAIN_AGREEMENT_H

#include "runtime/model/Session.h"
#include "runtime/support/Stopwatch.h"

#include <atomic>

namespace gnnc {

/// A hash of each table, with the scored edges of every split. Comes before
/// `Model` loads. Parts have none: they are known by their store.
std::map<std::string, uint64_t> fingerprintTables(const Session &Model);

// Each of these throws an Error that names the first thing on which two ranks
// differ. Other collectives would hang, or add up unlike things, if they did.

/// The model, the seed and the settings. Comes before the data is read, which
/// parts do together.
void requireSameJob(Ranks &Peers, const plan::Plan &Plan, const Device &Target,
                    uint64_t Seed, std::span<const plan::Setting> Settings);
void requireSameData(Session &Model);
/// The steps that have been taken, and the weights that all ranks have.
void requireSameStart(Session &Model, int64_t Steps);

/// What signals have asked of this process.
struct Requests {
  std::atomic<bool> Stop = false, Save = false;
};

/// Lets all ranks act on a request to any of them at the same step. They
/// confer a few times a second, since each time waits for the device.
class RequestPoll {
public:
  struct Answer {
    bool Stop = false, Save = false;
    /// The polls until the ranks confer again.
    int32_t Interval = 1;
  };

  RequestPoll(Ranks &Peers, Requests &Asked) : Peers(Peers), Asked(Asked) {}
  Answer next();

private:
  Ranks &Peers;
  Requests &Asked;
  int32_t Interval = 1, Left = 1;
  Stopwatch SinceConferred;
};

} // namespace gnnc

#endif
