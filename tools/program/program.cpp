#include "program/program.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <map>
#include <sstream>
#include <string>

#include "os/terminal.hpp"
#include "program/commands.hpp"
#include "program/console.hpp"
#include "program/running.hpp"

namespace ringscribe::program {
namespace {

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "ringscribe " RINGSCRIBE_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        R"(Each PATH is an event file, a run or a tree of runs, by any writer, plain or gzip.
No command destroys data or touches a live file.
The exit status is 0, or 1 for bad data, 2 for bad usage, or 3 for a regression.

Examples:
  ringscribe inspect runs
  ringscribe export runs --tag 'train/*' > train.csv
  ringscribe compare runs --tag accuracy --group-by lr
  ringscribe watch runs
  ringscribe board runs
  ringscribe merge runs/seed-* -o runs/mean
  ringscribe export --help)");
    add_readers();
    add_answers();
    add_writers();
  }

  /// Returns the exit status.
  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      std::ostringstream text;
      app_.exit(request, text, text);
      print(text.str());
      return 0;
    } catch (const CLI::ParseError& error) {
      throw BadUsage(error.what());
    }
    if (app_.get_subcommands().empty()) {
      throw BadUsage("a command is needed");
    }
    if (arguments_.from_step > arguments_.to_step) {
      throw BadUsage("--from-step is after --to-step");
    }
    return run_command(commands_.at(app_.get_subcommands().front()), arguments_);
  }

 private:
  using Format = Arguments::Format;
  using Reduction = Arguments::Reduction;

  CLI::App& add(const char* name, Command command, const char* summary, const char* examples) {
    CLI::App& added = *app_.add_subcommand(name, summary);
    added.footer(std::string("Examples:\n") + examples);
    commands_[&added] = command;
    added.add_option("PATH", arguments_.paths, "Event files, runs or trees of runs")->required();
    return added;
  }

  void add_filters(CLI::App& command) {
    command
        .add_option("--run", arguments_.runs,
                    "Only runs of this name, or shell pattern; may be repeated")
        ->allow_extra_args(false);
    command.add_option("--tag", arguments_.tags, "The same for tags")->allow_extra_args(false);
  }

  void add_steps(CLI::App& command) {
    command.add_option("--from-step", arguments_.from_step, "Only this step and later ones");
    command.add_option("--to-step", arguments_.to_step, "Only this step and earlier ones");
  }

  void add_output(CLI::App& command) {
    command.add_option("-o,--output", arguments_.output, "A new or empty directory")->required();
  }

  template <class T>
  static void add_choice(CLI::App& command, const char* name, T& chosen,
                         const std::map<std::string, T>& choices, const char* help) {
    command
        .add_option_function<std::string>(
            name, [&chosen, choices](const std::string& given) { chosen = choices.at(given); },
            help)
        ->check(CLI::IsMember(choices));
  }

  void add_readers() {
    CLI::App& inspecting =
        add("inspect", inspect, "List runs and tags, with counts, steps, last values and sizes",
            "  ringscribe inspect runs\n  ringscribe inspect runs/a --json");
    inspecting.add_flag("--json", arguments_.json, "Print one JSON document");
    add_filters(inspecting);

    CLI::App& exporting =
        add("export", export_values, "Print every scalar, and save media",
            "  ringscribe export runs > all.csv\n"
            "  ringscribe export runs --run 'seed-*' --tag loss --from-step 1000 --format jsonl\n"
            "  ringscribe export runs/a --media pictures > a.csv");
    add_choice(exporting, "--format", arguments_.format,
               {{"csv", Format::csv}, {"jsonl", Format::jsonl}},
               "The default is csv: run,tag,step,wall_time,value");
    add_filters(exporting);
    add_steps(exporting);
    for (CLI::App* const reader : {&inspecting, &exporting}) {
      reader->add_flag("--apply-restarts,!--no-apply-restarts", arguments_.apply_restarts,
                       "Give the true points, which is the default, or else what is stored");
    }
    exporting.add_flag("--raw", arguments_.raw,
                       "Print each value in place of the point of its step");
    exporting.add_flag("--hparams", arguments_.hparams, "Add a column for each hyperparameter");
    exporting.add_option("--media", arguments_.media,
                         "Save images, audio and text in this new or empty directory");

    CLI::App& tailing =
        add("tail", tail, "Print each curve's last point, and then follow live runs",
            "  ringscribe tail runs --tag '*loss*'\n"
            "  ringscribe tail runs/a --from-start --format jsonl");
    add_choice(tailing, "--format", arguments_.format,
               {{"text", Format::text}, {"csv", Format::csv}, {"jsonl", Format::jsonl}},
               "The default is text");
    add_filters(tailing);
    tailing.add_flag("--from-start", arguments_.from_start, "Print all earlier points too");
    tailing.add_flag("--wait", arguments_.wait, "Wait for a run that does not exist yet");

    CLI::App& serving =
        add("board", board, "Serve TensorBoard's pages, with every spike and any range of steps",
            "  ringscribe board runs    (as installed with ringscribe[board])");
    serving.add_option("--host", arguments_.host, "Where to listen; the default is 127.0.0.1");
    serving.add_option("--port", arguments_.port, "The default is the first free one from 6006")
        ->check(CLI::Range(0, 65'535));

    add("verify", verify, "Check every record, and name the file and offset of any damage",
        "  ringscribe verify runs");
  }

  /// CLI11's own check for a positive number prints its limits with 300 digits.
  static CLI::Validator positive(bool whole) {
    return {[whole](const std::string& given) {
              const char* const end = given.data() + given.size();
              std::int64_t count = 0;
              double number = 0;
              const auto read = whole ? std::from_chars(given.data(), end, count)
                                      : std::from_chars(given.data(), end, number);
              const char* const wanted =
                  whole ? " is not a whole number above 0" : " is not a number above 0";
              return read.ptr == end && (count > 0 || number > 0) ? "" : given + wanted;
            },
            ""};
  }

  static double share_in(const std::string& percent) {
    double number = -1;
    const auto read = std::from_chars(percent.data(), percent.data() + percent.size(), number);
    if (std::string_view(read.ptr) != "%" || number < 0 || !std::isfinite(number)) {
      throw BadUsage("--fail-if-worse takes a percentage such as 5%, not " +
                     detail::quote(percent));
    }
    return number / 100;
  }

  void add_parts(CLI::App& command) {
    command
        .add_option("--part", arguments_.parts,
                    "Folders of this name, or pattern, are parts of the run above them")
        ->allow_extra_args(false);
    command.add_flag("--no-parts", arguments_.no_parts, "Count every folder as a run of its own")
        ->excludes("--part");
  }

  void add_answers() {
    CLI::App& comparing =
        add("compare", compare, "Rank runs, or groups of runs, by the end of a curve",
            "  ringscribe compare runs --tag accuracy --group-by lr\n"
            "  ringscribe compare runs --tag gap --best min --last 10 --json\n"
            "  ringscribe compare benchmarks/before benchmarks/after --fail-if-worse 5%");
    add_filters(comparing);
    comparing
        .add_option("--last", arguments_.last,
                    "Take the mean of this many last points; the default is a tenth, at most 100")
        ->check(positive(true));
    comparing
        .add_option("--group-by", arguments_.group_by,
                    "Group by this hyperparameter, or by run or path; may be repeated")
        ->allow_extra_args(false);
    add_choice(comparing, "--best", arguments_.lowest_is_best, {{"max", false}, {"min", true}},
               "By default the tag's name tells");
    add_parts(comparing);
    comparing.add_option_function<std::string>(
        "--fail-if-worse",
        [this](const std::string& given) { arguments_.margin = share_in(given); },
        "End with the status 3 if the second path is clearly worse by more than this, as in 5%");
    add_choice(comparing, "--format", arguments_.format,
               {{"text", Format::text}, {"csv", Format::csv}, {"json", Format::json}},
               "The default is text");
    comparing.add_flag("--json", arguments_.json, "The same as --format json")
        ->excludes("--format");

    CLI::App& watching =
        add("watch", watch, "Show on one screen how each run is going",
            "  ringscribe watch runs\n  ringscribe watch runs --tag reward --stalled-after 600\n"
            "  ringscribe watch runs --once --check");
    add_filters(watching);
    watching
        .add_option("--last", arguments_.smoothing,
                    "Smooth over this many points; the default is 10")
        ->check(positive(true));
    watching
        .add_option("--interval", arguments_.interval, "Seconds between looks; the default is 1")
        ->check(positive(false));
    watching
        .add_option("--stalled-after", arguments_.stalled_after,
                    "Seconds of silence that make a stall")
        ->check(positive(false));
    watching.add_flag("--once", arguments_.once, "Print every run once and end, as into a pipe");
    watching.add_flag("--check", arguments_.check,
                      "The same, and end with the status 1 if a run is in trouble");
    watching.add_flag("--wait", arguments_.wait, "Wait for a run that does not exist yet");
  }

  void add_writers() {
    CLI::App& copying =
        add("copy", copy, "Make a new run of some tags and steps, or fork one at a step",
            "  ringscribe copy runs/a -o slice --from-step 5000 --to-step 6000\n"
            "  ringscribe copy runs/a -o runs/b --drop 'debug/*' --rename loss=train/loss");
    add_output(copying);
    add_filters(copying);
    add_steps(copying);
    copying.add_option("--drop", arguments_.drops, "Leave out tags of this name or pattern")
        ->allow_extra_args(false);
    copying
        .add_option("--rename", arguments_.renames,
                    "OLD=NEW renames a tag, and those below it; may be repeated")
        ->allow_extra_args(false);

    add_output(add("repair", repair, "Copy every intact record",
                   "  ringscribe repair runs/a -o runs/a-repaired"));
    add("compact", compact, "Compress finished runs, and leave previews for TensorBoard",
        "  ringscribe compact runs")
        .add_flag(
            "--finished", arguments_.finished,
            "Take a run for finished although its last file is recent, or its process is alive");
    add_output(add("expand", expand, "Give back the original bytes of compressed runs",
                   "  ringscribe expand runs/a -o full/a"));

    add("combine", combine, "Write a job's own curves from the sub-runs of its workers",
        "  ringscribe combine runs/job");

    CLI::App& uploading = add("upload", upload, "Finish an interrupted upload from a spool",
                              "  ringscribe upload /tmp/spool/a /mnt/logs/a\n"
                              "  ringscribe upload s3://logs/a    (as installed with Python)");
    uploading.get_option("PATH")
        ->description("The spool, or a URL alone")
        ->expected(1)
        ->allow_extra_args(false);
    uploading.add_option("DESTINATION", arguments_.output, "The directory or URL that it goes to");

    CLI::App& merging =
        add("merge", merge, "Combine the scalars of separate runs, such as seeds, into one",
            "  ringscribe merge runs/seed-* -o runs/mean\n"
            "  ringscribe merge runs/seeds -o runs/mean --tag return --bin 1000");
    add_output(merging);
    add_filters(merging);
    add_parts(merging);
    merging
        .add_option("--bin", arguments_.bin,
                    "Merge each range of this many steps into one point, and add /std and /count")
        ->check(positive(true));
    add_choice(merging, "--reduce", arguments_.reduction,
               {{"mean", Reduction::mean},
                {"sum", Reduction::sum},
                {"min", Reduction::min},
                {"max", Reduction::max},
                {"std", Reduction::std}},
               "The default is mean; std is that of a sample");
  }

  CLI::App app_{"Reads, compares, checks, compresses and merges TensorBoard logs.", "ringscribe"};
  Arguments arguments_;
  std::map<const CLI::App*, Command> commands_;
};

}  // namespace

int run(int argc, char** argv) {
  detail::ignore_closed_pipes();
  return exit_status([&] { return CommandLine().run(argc, argv); });
}

}  // namespace ringscribe::program
