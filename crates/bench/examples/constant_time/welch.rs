//! Welch's t-test between two classes of times.

/// Interrupts and other guests make long tails that drown a small leak, so the test is repeated on
/// these fastest shares of the measurements.
const SHARES: [f64; 5] = [0.5, 0.75, 0.9, 0.99, 1.0];

/// The largest |t| over the shares.
pub fn largest_t(times: &[(bool, f64)]) -> f64 {
    let mut sorted: Vec<_> = times.iter().map(|&(_, time)| time).collect();
    sorted.sort_by(f64::total_cmp);
    let t = |share: f64| {
        let limit = sorted[((sorted.len() - 1) as f64 * share) as usize];
        let [(mean, error), (other_mean, other_error)] = [false, true].map(|class| {
            let kept = times.iter().filter(|it| it.0 == class && it.1 <= limit);
            mean_and_squared_error(&kept.map(|it| it.1).collect::<Vec<_>>())
        });
        // A class that is wholly slower than the limit leaves no number.
        let t = (mean - other_mean).abs() / (error + other_error).sqrt();
        if mean.is_nan() || other_mean.is_nan() {
            f64::INFINITY
        } else {
            t
        }
    };
    SHARES.map(t).into_iter().fold(0.0, f64::max)
}

fn mean_and_squared_error(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0);
    (mean, variance / count)
}
