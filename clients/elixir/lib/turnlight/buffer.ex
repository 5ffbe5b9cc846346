defmodule Turnlight.Buffer do
  @moduledoc false
  # Tables that calls write to and the sender reads, so that no mailbox can grow.

  @events __MODULE__
  @dropped __MODULE__.Dropped
  @settings __MODULE__.Settings
  @sample_steps 1_000_000
  # A full buffer still takes a call's start and end, up to this much more, so that it keeps its labels and status.
  @lifecycle_headroom 1.25
  # Bounds memory in a long outage. Drops from further calls go unreported.
  @max_calls_with_drops 10_000

  def create(options) do
    :ets.new(@events, [:ordered_set, :public, :named_table])
    :ets.new(@dropped, [:public, :named_table, write_concurrency: true])
    :ets.new(@settings, [:named_table, read_concurrency: true])

    :ets.insert(@settings,
      labels: options |> Keyword.take([:agent, :version, :environment, :tags]) |> Map.new(),
      sample: Keyword.fetch!(options, :sample) * @sample_steps,
      max_events: Keyword.fetch!(options, :max_events)
    )
  end

  def put_labels(run_id),
    do: safely(fn -> put(run_id, Map.merge(setting(:labels), %{type: "run.started", source: "parlora"})) end)

  def put(run_id, event) do
    safely(fn ->
      cond do
        # By the id's hash, so that every process and node keeps or skips the same calls.
        :erlang.phash2(run_id, @sample_steps) >= setting(:sample) -> :skipped
        :ets.info(@events, :size) < limit(event) -> insert(run_id, event)
        true -> count_drop(run_id, event)
      end
    end)
  end

  @doc "The oldest events with their keys. They stay until `delete/1`, so that a retry sends the same ids."
  def peek(count) do
    case :ets.match_object(@events, :_, count) do
      {rows, _continuation} -> rows
      :"$end_of_table" -> []
    end
  end

  def delete(rows), do: Enum.each(rows, fn {key, _event} -> :ets.delete(@events, key) end)

  # Losing these loses nothing of the call, and counting a refused drop report would never end.
  def count_drop(_run_id, %{type: type}) when type in ["heartbeat", "client.dropped"], do: :ok

  def count_drop(run_id, _event) do
    if :ets.info(@dropped, :size) < @max_calls_with_drops or :ets.member(@dropped, run_id),
      do: :ets.update_counter(@dropped, run_id, 1, {run_id, 0})
  end

  def report_drops do
    for {run_id, _} <- :ets.tab2list(@dropped), {_, count} <- :ets.take(@dropped, run_id) do
      insert(run_id, %{type: "client.dropped", count: count})
    end
  end

  defp insert(run_id, event) do
    event = Map.merge(event, %{run_id: run_id, ts: event[:ts] || System.system_time(:microsecond) / 1.0e6})
    :ets.insert(@events, {System.unique_integer([:monotonic, :positive]), event})
  end

  defp limit(%{type: "run." <> _}), do: setting(:max_events) * @lifecycle_headroom
  defp limit(%{event: [:parlora, :session, _]}), do: setting(:max_events) * @lifecycle_headroom
  defp limit(_event), do: setting(:max_events)

  defp setting(name), do: :ets.lookup_element(@settings, name, 2)

  # The tables are gone while the sender is switched off or restarting, and :telemetry detaches a handler that raises.
  defp safely(fun) do
    fun.()
    :ok
  rescue
    _ -> :ok
  end
end
