//! Sorts the commands of a graph into levels that can each run at once.

/// Groups the commands by the length of the longest path that leads to them, so that each follows
/// only commands of earlier levels. `after` is that of
/// [`Device::record_graph`](anyroc_core::Device::record_graph).
pub fn levels(after: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let (mut levels, mut level_of) = (Vec::<Vec<usize>>::new(), Vec::<usize>::new());
    for (command, earlier) in after.iter().enumerate() {
        let level = earlier.iter().map(|&other| level_of[other] + 1).max();
        let level = level.unwrap_or(0);
        level_of.push(level);
        match levels.get_mut(level) {
            Some(commands) => commands.push(command),
            None => levels.push(vec![command]),
        }
    }
    levels
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_command_is_one_level_past_the_latest_that_it_follows() {
        let after = [vec![], vec![0], vec![1], vec![], vec![3], vec![0, 2, 4]];
        assert_eq!(
            super::levels(&after),
            [vec![0, 3], vec![1, 4], vec![2], vec![5]]
        );
    }
}
