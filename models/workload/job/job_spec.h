#pragma once

#include "models/workload/job/job.h"

namespace rackcast::workload {

struct ConnectionMatrix;
struct JobFootprint;
struct JobTrace;
struct RequestTrace;
struct RunScale;
struct SizeTable;
enum class TraceTimeUnit;

/// What holds for every job of one kind.
struct JobKind {
  /// Its key in an item of `jobs`, with that key's entry in the reference.
  std::string_view name;
  std::string_view help;
  std::string_view form = "mapping";
  /// Kinds are listed in rising order of this.
  int order = std::numeric_limits<int>::max();
  /// Whether it takes GPUs from the free ones. A job that only names endpoints does not.
  bool occupies_gpus = true;
  /// False if it only moves bytes, at rates which its links set. That makes no sense on a single GPU.
  bool runs_kernels = true;
  /// Whether `export --chakra` can write it.
  bool exports = false;
  /// Whether its transfers are plain RDMA writes, which can fill the switches' buffers.
  bool builds_queues = false;
};

/// Opens the files of other programs that a job names. Each function throws InputError.
class JobFiles {
public:
  virtual ~JobFiles() = default;
  [[nodiscard]] virtual std::shared_ptr<const JobTrace> execution_trace(const Node& path) const = 0;
  /// `unit` is that of times which are plain numbers. It may stay in doubt unless `times_count`.
  [[nodiscard]] virtual RequestTrace request_trace(const Node& path, std::optional<TraceTimeUnit> unit,
                                                   bool times_count) const = 0;
  [[nodiscard]] virtual SizeTable size_table(const Node& path) const = 0;
  [[nodiscard]] virtual ConnectionMatrix connection_matrix(const Node& path) const = 0;
};

/// What one job is to do: a copyable value with no live state, whose fields are its keys. A default that
/// follows from other keys or from the GPU stays open until the run, so changing a field is like writing its
/// key, except that nothing checks the key's range.
///
/// A kind of job is a file NAME_job.h in a folder of workload/, with its spec and its outcome, and
/// `AnyJobSpec NAME_job_prototype()` beside the Job that runs it. The build lists the kind from that.
struct JobSpec {
  /// The value of the kind's key, for positions in errors. Empty in a spec that is built in code.
  Node source;

  virtual ~JobSpec() = default;

  [[nodiscard]] virtual JobKind kind() const = 0;
  virtual void declare(Keys& keys, const Catalog& catalog) = 0;
  /// Reads `source`. A kind overrides it if that is more than one mapping of its keys.
  virtual void read(const Catalog& catalog, const JobFiles& files);
  /// Its key `nccl`, if it has one. The files that this names are read after read().
  [[nodiscard]] virtual collective::NcclSettings* nccl_settings() { return nullptr; }
  /// Throws BadSetting for fields that disagree. It is called after reading, and again before each run.
  virtual void check() const {}

  /// Whether its GPUs send each other data. If not, a job with a `gpu_share` may be offered several shares of
  /// one GPU, under numbers beyond the cluster's that only `world.devices` knows.
  [[nodiscard]] virtual bool gpus_communicate() const { return true; }
  /// A pool that a part of the job runs in, wherever the rest is placed.
  [[nodiscard]] virtual std::optional<std::string> second_pool() const { return {}; }
  /// It is asked before check(), and is empty for a job that the run would refuse for its size.
  [[nodiscard]] virtual JobFootprint footprint(const RunScale& scale) const;
  /// The spec outlives the job.
  [[nodiscard]] virtual std::unique_ptr<Job> make_job() const = 0;
};

/// Holds a JobSpec of any kind by value.
class AnyJobSpec {
public:
  AnyJobSpec() = default;
  template <std::derived_from<JobSpec> Spec>
  AnyJobSpec(Spec spec)
      : spec_(std::make_unique<Spec>(std::move(spec))),
        copy_([](const JobSpec& from) -> AnyJobSpec { return static_cast<const Spec&>(from); }) {}
  AnyJobSpec(const AnyJobSpec& other) : AnyJobSpec(other ? other.copy_(*other.spec_) : AnyJobSpec{}) {}
  AnyJobSpec(AnyJobSpec&&) noexcept = default;
  AnyJobSpec& operator=(const AnyJobSpec& other) { return *this = AnyJobSpec{other}; }
  AnyJobSpec& operator=(AnyJobSpec&&) noexcept = default;

  explicit operator bool() const { return spec_ != nullptr; }
  JobSpec* operator->() { return spec_.get(); }
  const JobSpec* operator->() const { return spec_.get(); }
  JobSpec& operator*() { return *spec_; }
  const JobSpec& operator*() const { return *spec_; }

private:
  std::unique_ptr<JobSpec> spec_;
  AnyJobSpec (*copy_)(const JobSpec&) = nullptr;
};

/// One for each kind of job. The scenario layer links them all.
const std::vector<AnyJobSpec>& job_prototypes();

/// Adds a job's keys `traffic_class` and `nccl`. Each of `purposes`, which outlive the keys, may have its own
/// class.
void declare_nccl(Keys& keys, const Catalog& catalog, collective::NcclSettings& settings,
                  std::span<const collective::Purpose> purposes = {});

/// For Key::visit_inner: the keys of a `Section` that has none set. `context` outlives the key.
template <class Section, class... Context>
auto keys_of_example(const Context&... context) {
  return [&context...](const std::function<void(const Keys&)>& visit) {
    Section example;
    Keys inner;
    example.declare(inner, context...);
    visit(inner);
  };
}

} // namespace rackcast::workload
